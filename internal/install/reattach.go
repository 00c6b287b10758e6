package install

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/loam-iac/loam/internal/addr"
	"github.com/loam-iac/loam/internal/environ"
)

// Reattach describes a provider that someone else has started, as a debugger
// or a test harness does. It needs no package.
type Reattach struct {
	Protocol        string
	ProtocolVersion int
	Pid             int
	Test            bool
	Addr            struct{ Network, String string }
}

// Reattached reads TF_REATTACH_PROVIDERS, keyed by canonical address. The
// namespace "-" stands for the default one.
func Reattached(env []string) (map[addr.Provider]Reattach, error) {
	text := environ.Get(env, "TF_REATTACH_PROVIDERS")
	if text == "" {
		return nil, nil
	}
	var bySource map[string]Reattach
	if err := json.Unmarshal([]byte(text), &bySource); err != nil {
		return nil, fmt.Errorf("TF_REATTACH_PROVIDERS must be the JSON object that a provider prints in debug mode: %w", err)
	}
	running := map[addr.Provider]Reattach{}
	for source, reattach := range bySource {
		named := strings.Replace("/"+source, "/-/", "/hashicorp/", 1)[1:]
		provider, err := addr.ParseProvider(named)
		if err != nil {
			return nil, fmt.Errorf("in TF_REATTACH_PROVIDERS, %w", err)
		}
		if network := reattach.Addr.Network; network != "unix" && network != "tcp" {
			return nil, fmt.Errorf("in TF_REATTACH_PROVIDERS, the network of %s is %q; it must be unix or tcp", source, network)
		}
		if reattach.Protocol != "" && reattach.Protocol != "grpc" {
			return nil, fmt.Errorf("in TF_REATTACH_PROVIDERS, the protocol of %s is %q; it must be grpc", source, reattach.Protocol)
		}
		if _, taken := running[provider.Canonical()]; !taken || named == source {
			running[provider.Canonical()] = reattach
		}
	}
	return running, nil
}
