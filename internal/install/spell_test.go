package install

import "testing"

func TestSpellConstraints(t *testing.T) {
	for want, texts := range map[string][]string{
		"1.2.0, ~> 1.2.0, ~> 1.2": {"~>1.2, = 1.2", "1.2.0 , ~> 1.2.0"},
		"v1.2, > 1":               {"v1.2", "> 1"},
		"":                        nil,
	} {
		if got := SpellConstraints(texts); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
