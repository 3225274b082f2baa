package text

import "testing"

func TestHint(t *testing.T) {
	choices := []string{"listen", "admin_listen", "targets"}
	for given, want := range map[string]string{
		"lisen":        `did you mean "listen"?`,
		"Admin-Listen": `did you mean "admin_listen"?`,
		"admin":        `did you mean "admin_listen"?`,
		"zzz":          "choose from listen, admin_listen, targets",
	} {
		if got := Hint(given, choices); got != want {
			t.Errorf("Hint(%q) = %q, want %q", given, got, want)
		}
	}
}
