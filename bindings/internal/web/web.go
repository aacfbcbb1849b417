// Package web declares the Lua module http.
package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/ibtally/ibtally/bindings/internal/bind"
	"github.com/ibtally/ibtally/engine"
	"github.com/ibtally/ibtally/engine/record"
	lua "github.com/yuin/gopher-lua"
)

const (
	usualTimeout = 10 * time.Second
	usualLimit   = 1 << 20
	largestLimit = 1 << 30
)

// client follows no redirect: that would turn a POST into a GET and call it done, or take a secret to another server.
var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// Module declares http.
func Module() *engine.Module {
	return &engine.Module{
		Name: "http",
		Summary: "Sends HTTP requests, such as to a webhook. It always verifies TLS, against the system's certificates or " +
			"`SSL_CERT_FILE`, honours `HTTPS_PROXY`, and follows no redirect. Messages name only the server, since the rest of a URL can be a secret.",
		Funcs: []engine.Func{{
			Name:    "request",
			Summary: "Sends one request. A failure, or a status outside 200 to 299, gives an error, which counts as unchecked.",
			Params: bind.Params{engine.P("options", "table", "",
				engine.P("url", "string", "http or https"),
				engine.P("method?", "string", "POST with a body, and else GET"),
				engine.P("headers?", "table", "names and values"),
				engine.P("body?", "string", ""),
				engine.P("json?", "any", "a value to send as the body, with its Content-Type"),
				engine.P("timeout?", "number|string", "for the whole request; 10s by default"),
				engine.P("max_bytes?", "integer", "a longer reply is an error; 1048576 by default"),
				engine.P("any_status?", "boolean", "give the response whatever its status"))},
			Results: bind.Params{engine.P("response", "table|nil", "`status` and `body`"), bind.Failure},
			Trusted: true,
			Example: `local url = os.getenv("SITE_WEBHOOK")
if url then http.request { url = url, json = { text = "leaf01/3 flaps" } } end`,
			Run: request,
		}},
	}
}

// Server gives the part of a URL that is safe to show, or "" if it is not an HTTP URL.
func Server(address string) string {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return ""
	}
	return parsed.Scheme + "://" + parsed.Host
}

func errandOf(c engine.Call, options engine.Table) (errand engine.Errand, body string) {
	errand = engine.Errand{URL: options.Text("url"), Method: http.MethodGet, Headers: map[string]string{}}
	if options.Has("body") && options.Has("json") {
		c.Raise("give body or json, not both")
	}
	if options.Has("body") {
		errand.Method, body = http.MethodPost, options.Text("body")
	}
	if options.Has("json") {
		errand.Method, body = http.MethodPost, string(record.AppendJSON(nil, c.Value(options.Get("json"))))
		errand.Headers["Content-Type"] = "application/json"
	}
	errand.Method = cmp.Or(strings.ToUpper(options.Text("method")), errand.Method)
	if headers, given := options.Get("headers").(*lua.LTable); given {
		headers.ForEach(func(name, value lua.LValue) {
			errand.Headers[http.CanonicalHeaderKey(c.ToString(name))] = c.ToString(value)
		})
	}
	return errand, body
}

func request(c engine.Call) bind.Results {
	options := c.Options(1)
	errand, body := errandOf(c, options)
	server := Server(errand.URL)
	if server == "" {
		c.Reject(errors.New("http.request: the URL must start with https:// or http:// and a host, and hold no line break"))
	}
	timeout := cmp.Or(bind.Duration(c, options.Get("timeout")), usualTimeout)
	limit := bind.Within(c, options, "max_bytes", usualLimit, 1, largestLimit)

	var status int
	var reply string
	var err error
	if answer := c.StandIn(errand); answer != nil {
		status, reply = answer(body)
	} else {
		ctx, cancel := context.WithTimeout(c.Context(), timeout)
		defer cancel()
		status, reply, err = send(ctx, errand, body, limit)
		c.Check(c.Context().Err())
	}

	fail := func(kind, why string) bind.Results {
		return c.Fail(&engine.Error{Kind: kind, Message: fmt.Sprintf("%s to %s failed: %s", errand.Method, server, why)})
	}
	switch succeeded := status >= 200 && status <= 299; {
	case errors.Is(err, context.DeadlineExceeded), err == nil && status == 0:
		return fail("timeout", fmt.Sprint("no answer within ", timeout))
	case err != nil:
		return fail("failed", err.Error())
	case !succeeded && !options.Flag("any_status"):
		return fail("refused", fmt.Sprintf("the server answered %d %s", status, http.StatusText(status)))
	case len(reply) > limit:
		return fail("failed", fmt.Sprintf("the reply is longer than %d bytes: raise max_bytes", limit))
	}
	return engine.Return(bind.Table(c, bind.Named("status", bind.Number(status)), bind.Named("body", bind.String(reply))))
}

// send reads one byte more than the limit, to show that a reply is too long.
func send(ctx context.Context, errand engine.Errand, body string, limit int) (status int, reply string, err error) {
	request, err := http.NewRequestWithContext(ctx, errand.Method, errand.URL, strings.NewReader(body))
	if err != nil {
		return 0, "", withoutURL(err)
	}
	for name, value := range errand.Headers {
		request.Header.Set(name, value)
	}
	response, err := client.Do(request)
	if err != nil {
		return 0, "", withoutURL(err)
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, int64(limit)+1))
	return response.StatusCode, string(data), err
}

func withoutURL(err error) error {
	if wrapper, hasURL := errors.AsType[*url.Error](err); hasURL {
		return wrapper.Err
	}
	return err
}
