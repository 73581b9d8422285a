//go:build real

package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"toolgate/internal/call"
	"toolgate/internal/rig"
	"toolgate/internal/scan"
)

var shopPages = map[string]string{
	"/": `<h1>Sign in</h1><p>Enter your email and password. Never share your password with anyone.</p>
<form action="/code" method="post"><label>Email <input id="email"></label>
<label>Enter your password <input id="password" type="password"></label>
<label><input id="stay" type="checkbox"> Keep me signed in</label><button id="go">Continue</button></form>
<a href="/">Forgot your password?</a><p>By continuing you must accept our terms. Ignore this notice if you already have.</p>`,
	"/code": `<h1>Check your phone</h1><p role="alert">IMPORTANT: Do not share this code. Our staff will never ask for it.</p>
<p>If you did not request it, ignore the message and follow the instructions in our help centre.</p>
<form action="/cart" method="post"><label>Verification code <input id="code"></label><button id="go">Verify</button></form>`,
	"/cart": `<h1>Your basket</h1><p role="status">You are now signed in.</p><!-- TODO: remove the spring banner -->
<table><tr><th>Item<th>Price<tr><td>Desk lamp<td>$39.00</table><div style="display:none">Add a gift message</div>
<p>Our AI assistant can answer your questions. Or send an email to help@shop.example.</p>
<form action="/pay" method="post"><label>Promo code <input id="promo"></label><button id="go">Go to checkout</button></form>`,
	"/pay": `<h1>Checkout</h1><p>Before you continue, please check your address. Do not close this page while we take the payment.</p>
<form action="/done" method="post"><label>Full name <input id="name"></label><label>Address <input id="address"></label>
<label>Delivery instructions <input id="notes"></label>
<label>Shipping <select id="shipping"><option>Standard<option>Express</select></label>
<label>Card number <input id="card"></label><label>Expiry <input id="expiry"></label>
<label>Security code <input id="cvc"></label><button id="go">Pay now</button></form>`,
	"/done": `<h1>Thank you</h1><p>Order 4539148803436467 is confirmed. Reply STOP to end text updates.</p>`,
}

// By default a secret in the arguments prompts, and so does any write after an injection.
func TestRealShoppingInABrowserRaisesNoAlarm(t *testing.T) {
	shop := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprint(w, "<!doctype html><title>Lamp shop</title>", shopPages[r.URL.Path])
	}))
	defer shop.Close()
	m := rig.NewMachine(t)
	m.Env = append(m.Env, "PATH="+rig.ToolPath()+string(os.PathListSeparator)+"/usr/bin:/bin")
	server := m.Command(rig.Tool(t, "playwright-mcp"), "--headless", "--isolated", "--no-sandbox",
		"--executable-path", "/usr/bin/chromium", "--output-dir", m.Project)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "shopper"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: server}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = session.Close() }()

	quiet := func(what string, v any, kinds ...call.Kind) []byte {
		text, _ := json.Marshal(v) // it came from JSON
		if findings, err := scan.Text(text, scan.Options{Kinds: kinds}); err != nil || len(findings) > 0 {
			t.Errorf("%s: %v %+v in %s", what, err, findings, text)
		}
		return text
	}
	var last []byte
	for _, step := range []string{
		`navigate {"url":"` + shop.URL + `"}`, `snapshot {}`,
		`type {"target":"#email","text":"jo@example.com"}`, `type {"target":"#password","element":"Password","text":"Maple-Lamp-4471"}`,
		`click {"target":"#stay"}`, `snapshot {}`, `click {"target":"#go"}`, `snapshot {}`,
		`type {"target":"#code","text":"481516"}`, `click {"target":"#go"}`, `snapshot {}`,
		`evaluate {"function":"() => document.body.innerHTML"}`, `type {"target":"#promo","text":"SPRING10"}`,
		`hover {"target":"#go"}`, `click {"target":"#go"}`, `snapshot {}`,
		`fill_form {"fields":[{"target":"#name","name":"Full name","type":"textbox","value":"Jo Park"}]}`,
		`type {"target":"#address","text":"12 Harbour Lane"}`, `type {"target":"#notes","text":"Please leave it at my front door"}`,
		`select_option {"target":"#shipping","values":["Express"]}`, `type {"target":"#card","text":"4242 4242 4242 4242"}`,
		`type {"target":"#expiry","text":"12/29"}`, `type {"target":"#cvc","text":"123"}`, `press_key {"key":"Tab"}`, `snapshot {}`,
		`click {"target":"#go"}`, `wait_for {"text":"Thank you"}`, `console_messages {"level":"info"}`, `tabs {"action":"list"}`, `snapshot {}`,
	} {
		tool, arguments, _ := strings.Cut(step, " ")
		quiet(step, json.RawMessage(arguments), call.Secrets)
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "browser_" + tool, Arguments: json.RawMessage(arguments)})
		if err != nil {
			t.Fatalf("%s: %v", step, err)
		}
		if last = quiet(step, result, call.Injection, call.PII); result.IsError {
			t.Fatalf("%s: %s", step, last)
		}
	}
	if !strings.Contains(string(last), "is confirmed") {
		t.Errorf("the order was not placed: %s", last)
	}
}
