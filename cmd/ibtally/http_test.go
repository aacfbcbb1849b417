package main

import (
	"encoding/pem"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func webhookServer(t *testing.T) (url, certificate string) {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /echo/", func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_, _ = io.WriteString(w, r.Header.Get("Content-Type")+" "+r.Header.Get("X-Site")+" "+string(body))
	})
	mux.Handle("/moved/", http.RedirectHandler("/echo/", http.StatusFound))
	mux.HandleFunc("/slow/", func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.ReadAll(r.Body)
		<-r.Context().Done()
	})
	server := httptest.NewUnstartedServer(mux)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)

	certificate = filepath.Join(t.TempDir(), "ca.pem")
	write(t, certificate, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	return server.URL, certificate
}

func TestHTTPRequests(t *testing.T) {
	t.Parallel()
	url, certificate := webhookServer(t)
	for _, c := range []struct {
		name, path, options, trusts string
		status                      int
		says                        string
	}{
		{"posted", "/echo/", "", certificate, 0, `200	application/json a {"n":1}`},
		{"unknown authority", "/echo/", "", os.DevNull, 3, "certificate"},
		{"too long", "/echo/", "max_bytes = 5", certificate, 3, "longer than 5 bytes"},
		{"slow", "/slow/", "timeout = 0.05", certificate, 3, "no answer within 50ms"},
		{"redirected", "/moved/", "", certificate, 3, "302 Found"},
		{"not found", "/none/", "", certificate, 3, "404 Not Found"},
		{"any status", "/none/", "any_status = true", certificate, 0, "404\t"},
		{"malformed", "/\n", "", certificate, 2, "the URL must"},
	} {
		t.Run(c.name, func(t *testing.T) {
			code := `local r = http.request { url = arg[1], json = { n = 1 }, headers = { ["x-site"] = "a" }, ` + c.options + ` }
				if r then print(r.status, r.body) end`
			secret := strings.Replace(url, "//", "//me:s3cret@", 1) + c.path + "s3cret?key=s3cret"
			command := exec.Command(binary(), "-e", code, secret)
			command.Env = append(os.Environ(), "SSL_CERT_FILE="+c.trusts)
			got := finish(t, command)
			said := got.stdout + got.stderr
			if got.status != c.status || !strings.Contains(said, c.says) || strings.Contains(said, "s3cret") {
				t.Errorf("got %+v, want status %d and %q", got, c.status, c.says)
			}
		})
	}
}
