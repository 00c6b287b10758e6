package http

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"golang.org/x/net/http/httpguts"
)

// endpoint is one kind of request. Its url is nil if the server does not offer it.
type endpoint struct {
	method string
	url    *url.URL
}

func newEndpoint(argument, address, method string) (endpoint, error) {
	if address == "" {
		return endpoint{}, nil
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return endpoint{}, fmt.Errorf("%s must be a URL that starts with http:// or https://", argument)
	}
	return endpoint{method, parsed}, nil
}

// shown leaves out the parts of the URL that can hold a secret.
func (e endpoint) shown() string { return e.url.Scheme + "://" + e.url.Host + e.url.EscapedPath() }

// refusal does not quote the answer's body, which may echo the state or a credential.
func (e endpoint) refusal(status int) error {
	advice := ""
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		advice = "; check the username, the password and the headers"
	case status/100 == 3:
		advice = "; that redirect is not safe to follow, so configure the address that it leads to"
	}
	return fmt.Errorf("%s %s was answered with %d %s%s", e.method, e.shown(), status, http.StatusText(status), advice)
}

type client struct {
	options Options
	http    http.Client
}

func newClient(o Options) (*client, error) {
	if o.RetryMax < 0 || o.RetryWaitMin < 0 || o.RetryWaitMax < 0 {
		return nil, errors.New("retry_max, retry_wait_min and retry_wait_max cannot be negative")
	}
	for name, value := range o.Headers {
		switch canonical := http.CanonicalHeaderKey(name); {
		case !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(value):
			return nil, errors.New("headers has a name or a value with a character that HTTP does not allow")
		case canonical == "Content-Type" || canonical == "Content-Md5":
			return nil, fmt.Errorf("headers cannot set %s, which the backend sets itself", name)
		case canonical == "Authorization" && o.Username != "":
			return nil, errors.New("set either username or an Authorization header, not both")
		}
	}
	config, err := tlsConfig(o)
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{TLSClientConfig: config, TLSHandshakeTimeout: 30 * time.Second, IdleConnTimeout: 30 * time.Second}
	if o.Proxy != nil {
		transport.Proxy = func(r *http.Request) (*url.URL, error) { return o.Proxy(r.URL) }
	}
	return &client{o, http.Client{Transport: transport, CheckRedirect: checkRedirect, Timeout: 5 * time.Minute}}, nil
}

func tlsConfig(o Options) (*tls.Config, error) {
	config := &tls.Config{InsecureSkipVerify: o.SkipCertVerification}
	if o.CACertificatePEM != "" {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM([]byte(o.CACertificatePEM)) {
			return nil, errors.New("client_ca_certificate_pem holds no certificate in PEM form")
		}
	}
	if o.ClientCertificatePEM != "" || o.ClientPrivateKeyPEM != "" {
		pair, err := tls.X509KeyPair([]byte(o.ClientCertificatePEM), []byte(o.ClientPrivateKeyPEM))
		if err != nil {
			return nil, fmt.Errorf("client_certificate_pem and client_private_key_pem must both be set, and match: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// checkRedirect lets only a bare GET go to another server. It also stops a
// write from turning into a GET, whose success would pass for the write's.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	const mostRedirects = 10
	first := earlier[0]
	elsewhere := next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host
	downgraded := first.URL.Scheme == "https" && next.URL.Scheme != "https"
	if len(earlier) > mostRedirects || downgraded || next.Method != first.Method || elsewhere && next.Method != http.MethodGet {
		return http.ErrUseLastResponse
	}
	if elsewhere {
		clear(next.Header)
	}
	return nil
}

type answer struct {
	status int
	header http.Header
	body   []byte
}

// send makes a request, and repeats it while the fault may be a passing one.
func (c *client) send(ctx context.Context, to endpoint, body []byte) (answer, error) {
	pause := c.options.RetryWaitMin
	for attempt := 0; ; attempt++ {
		a, err := c.sendOnce(ctx, to, body)
		if wrapper, ok := errors.AsType[*url.Error](err); ok {
			err = wrapper.Err // The wrapper quotes the whole URL.
		}
		if err != nil {
			err = fmt.Errorf("%s %s: %w", to.method, to.shown(), err)
		}
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		passing := err != nil || a.status == http.StatusTooManyRequests || a.status >= 500 && a.status != http.StatusNotImplemented
		if !passing || untrusted || attempt == c.options.RetryMax {
			return a, err
		}
		if seconds, err := strconv.Atoi(a.header.Get("Retry-After")); err == nil {
			pause = max(pause, time.Duration(seconds)*time.Second)
		}
		pause = min(pause, c.options.RetryWaitMax)
		select {
		case <-ctx.Done():
			return a, ctx.Err()
		case <-time.After(pause):
			pause *= 2
		}
	}
}

func (c *client) sendOnce(ctx context.Context, to endpoint, body []byte) (answer, error) {
	request, err := http.NewRequestWithContext(ctx, to.method, to.url.String(), bytes.NewReader(body))
	if err != nil {
		return answer{}, err
	}
	for name, value := range c.options.Headers {
		request.Header.Set(name, value)
	}
	if c.options.Username != "" {
		request.SetBasicAuth(c.options.Username, c.options.Password)
	}
	if len(body) > 0 {
		digest := md5.Sum(body)
		request.Header.Set("Content-Type", "application/json")
		request.Header.Set("Content-MD5", base64.StdEncoding.EncodeToString(digest[:]))
	}
	response, err := c.http.Do(request)
	if err != nil {
		return answer{}, err
	}
	data, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, data}, errors.Join(err, response.Body.Close())
}
