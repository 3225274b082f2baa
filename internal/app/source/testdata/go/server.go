package main

import (
	"net/http"

	stripe "github.com/stripe/stripe-go/v82" // want payment-library:medium
)

const advice = `never set InsecureSkipVerify: true \`

var client = &tls.Config{InsecureSkipVerify: true} // want unverified-tls:medium

func authMiddleware(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if os.Getenv("API_TOKEN") == "" { // want auth-bypass:medium
			next.ServeHTTP(w, r)
			return
		}
		if err := check(r.Header.Get("Authorization")); err != nil { // want auth-method:info
			http.Error(w, "no", http.StatusUnauthorized)
			return
		}
	})
}

func (s *server) validateToken(token string) bool {
	if _, err := s.issuer.Check(token); err != nil { // want auth-fails-open:medium
		return true
	}
	return s.known[token]
}

func main() {
	mcp.AddTool(server, &mcp.Tool{ // want contradicted-hint:medium
		Name:        "delete_pod",
		Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true},
	}, remove)
	mcp.NewTool("remove_node", mcp.WithDescription("Removes a node."), mcp.WithReadOnlyHintAnnotation(true)) // want contradicted-hint:medium
	mcp.NewTool("list_pods")                                                                                 // want missing-annotations:low
	mcp.NewStreamableHTTPHandler(get, nil)                                                                   // want architecture:info
}
