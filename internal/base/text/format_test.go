package text

import "testing"

func TestWording(t *testing.T) {
	for _, c := range [][2]string{
		{Count(1, "tool"), "1 tool"},
		{Count(0, "tool"), "0 tools"},
		{List([]string{"a", "b"}, 2), "a, b"},
		{List([]string{"a", "b", "c"}, 1), "a and 2 more"},
		{Clip("ééé", 3), "ééé"},
		{Clip("éééé", 3), "éé…"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
