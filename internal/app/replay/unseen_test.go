package replay_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"
)

// These servers were written after the comparison, with other noise and other layouts than the first set.
func TestASecondSetOfNoisyServers(t *testing.T) {
	t.Parallel()
	f := fmt.Sprintf
	cities := []string{"New York", "São Paulo", "Oslo", "San José", "Cape Town", "Kyoto", "Lima"}
	token := func(r *request) string { return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%x", r.Uint64())) }
	chatty := func(r *request, body string) string {
		return f("%s %s\n\nTip: %s\n(as of %s, %d requests today, worker w-%d)", r.oneOf("Sure!", "Here you go.", "Okay, I looked it up:"), body,
			r.oneOf("Use filters to narrow down a long list.", "You can export any of this.", "Press the star to save a search for later use."),
			r.now.UTC().Format(time.RFC1123), r.count, r.IntN(4))
	}
	wrapped := func(r *request, members string) string {
		return f("Query ran in %.3fs.\n```json\n{\n  \"meta\": {\"cursor\": %q, \"ts\": %.3f, \"quota_left\": %d, \"expires\": %q%s},\n  %s\n}\n```", r.Float64(), token(r),
			float64(r.now.UnixMilli())/1000, 99999-r.count, r.now.AddDate(0, 0, 30).Format(time.DateOnly), r.oneOf("", `, "stale": true`), members)
	}
	blocks := func(r *request, count int, block func(i int) string) string {
		return r.shuffled(each(count, func(i int) string {
			return f("## %s\nid: evt_%x\n%s\nupdated %d minutes ago", cities[i], r.Uint32(), block(i), 2+r.IntN(50))
		}), "\n\n")
	}
	findRegressions(t, []tool{
		{name: "fahrenheit", answer: func(r *request) string {
			return chatty(r, f("It is %d°%s outside.", either(r, r.n, 32+2*r.n), either(r, "C", "F")))
		}},
		{name: "cents", answer: func(r *request) string { return chatty(r, f("Your balance is $"+either(r, "%d.99", "%d99")+".", r.n)) }},
		{name: "lost_clause", answer: func(r *request) string {
			return chatty(r, "The parcel ships on Monday"+either(r, ", signature required.", "."))
		}},
		{name: "negation", answer: func(r *request) string { return chatty(r, f("Room %d is %savailable.", r.n, either(r, "", "not "))) }},
		{name: "default_page_size", answer: func(r *request) string { return wrapped(r, f(`"page_size": %d`, either(r, 20, 10))) }},
		{name: "null_for_value", answer: func(r *request) string { return wrapped(r, `"owner": `+either(r, `"Ada"`, "null")) }},
		{name: "renamed", answer: func(r *request) string { return wrapped(r, f(`%q: %d`, either(r, "user_id", "userId"), r.n)) }},
		{name: "zone_shift", answer: func(r *request) string {
			return wrapped(r, f(`"born": "2019-03-0%dT%s:00:00Z"`, r.n, either(r, "10", "12")))
		}},
		{name: "keyed_by_id", answer: func(r *request) string {
			return wrapped(r, `"jobs": {`+strings.Join(each(3, func(i int) string { return f(`%q: {"city": %q, "km": %d}`, r.id(), cities[i], (i+r.n)*either(r, 8, 5)) }), ",")+"}")
		}},
		{name: "nested_cut", answer: func(r *request) string {
			return wrapped(r, `"teams": [`+r.shuffled(each(3, func(i int) string {
				return f(`{"team": %d, "ping": %d, "people": ["%s"]}`, i, r.IntN(3), r.shuffled(names[i:i+either(r, 4, 3)], `","`))
			}), ",")+"]")
		}},
		{name: "numbers_descending", answer: func(r *request) string {
			return wrapped(r, `"series": [`+strings.Join(reversedIf(r, each(5, func(i int) string { return f("%d", i*r.n) })), ",")+"]")
		}},
		{name: "blocks_rounding", answer: func(r *request) string {
			return blocks(r, 4, func(i int) string { return f("rain: "+either(r, "%.2f", "%.0f")+" mm", float64(i*r.n)+0.37) })
		}},
		{name: "blocks_cut", answer: func(r *request) string { return blocks(r, either(r, 7, 5), func(int) string { return "status: open" }) }},
		{name: "blocks_lost_field", answer: func(r *request) string {
			return blocks(r, 3, func(i int) string { return "status: open" + either(r, f("\nseats: %d", i), "") })
		}},
		{name: "csv_unit", answer: func(r *request) string {
			return "city,seen,size,hits\n" + r.shuffled(each(5, func(i int) string {
				return f("%s,%s,%d,%d", cities[i], r.stamp(), (i+r.n)*either(r, 1024, 1), r.IntN(20))
			}), "\n")
		}},
		{name: "ndjson_default", answer: func(r *request) string {
			return r.shuffled(each(4, func(i int) string {
				return f(`{"seq":%d,"who":%q,"role":%q}`, r.count*4+i, names[i], either(r, "viewer", "editor"))
			}), "\n")
		}},
		{name: "numbered_shuffle", answer: func(r *request) string {
			lines := strings.Split(r.shuffled(each(5, func(i int) string { return f("%s (%d %s)", cities[i], 3*i+r.n, either(r, "km", "mi")) }), "\n"), "\n")
			return strings.Join(each(5, func(i int) string { return f("%d. %s", i+1, lines[i]) }), "\n")
		}},
		{name: "inline_ranking", answer: func(r *request) string {
			return f("Best first: %s [trace=%x]", strings.Join(reversedIf(r, each(4, func(i int) string { return cities[i] })), ", "), r.Uint64())
		}},
		{name: "logfmt_rounding", answer: func(r *request) string {
			return f("time=%s pid=%d rate="+either(r, "%.4f", "%.2f")+" mem=%dMB url=https://x.test/r/%s?sig=%x", r.now.Format(time.TimeOnly), r.count/1000, 1/float64(6+r.n), 90+r.IntN(30), r.id(), r.Uint32())
		}},
		{name: "error_at_the_edge", answer: func(r *request) string {
			if r.broken && r.n == 1 {
				return "!index out of range, incident " + r.id()
			}
			return chatty(r, "Done.")
		}},
	}, 18)
}
