package http_test

import (
	"crypto/md5"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
)

// stateServer is a strict server for one state. It wants the user "me" with the password "secret".
type stateServer struct {
	mu          sync.Mutex
	state, lock []byte
}

func idOf(lock []byte) string {
	var info struct{ ID string }
	_ = json.Unmarshal(lock, &info) // No lock has no ID.
	return info.ID
}

func (s *stateServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	status, body := s.answer(r)
	w.WriteHeader(status)
	_, _ = w.Write(body) // The client reports what it missed.
}

func (s *stateServer) answer(r *http.Request) (int, []byte) {
	body, err := io.ReadAll(r.Body)
	digest := md5.Sum(body)
	user, password, _ := r.BasicAuth()
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case user != "me" || password != "secret":
		return http.StatusUnauthorized, []byte(password)
	case r.Method == http.MethodGet && s.state == nil:
		return http.StatusNotFound, []byte("none")
	case r.Method == http.MethodGet:
		return http.StatusOK, s.state
	case err != nil || r.Header.Get("Content-MD5") != base64.StdEncoding.EncodeToString(digest[:]):
		return http.StatusBadRequest, nil
	case r.Method == http.MethodPost && r.URL.Query().Get("ID") == idOf(s.lock):
		s.state = body
	case r.Method == "LOCK" && s.lock == nil:
		s.lock = body
	case r.Method == "UNLOCK" && (s.lock == nil || idOf(body) == idOf(s.lock)):
		s.lock = nil
	default:
		return http.StatusLocked, s.lock
	}
	return http.StatusOK, nil
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}
