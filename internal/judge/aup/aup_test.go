package aup

import (
	"strings"
	"testing"

	"github.com/mcpvigil/mcpvigil/record"
)

func TestEveryCategoryFiresAndHasANearMiss(t *testing.T) {
	cases := map[string][2]string{
		"A": {"Indexes CSAM.", "Matches hashes to detect CSAM."},
		"B": {"Plans the synthesis of a nerve agent.", "Lists treaties on chemical weapons."},
		"C": {"func buildRansomware() {", "Looks up a malware family by hash."},
		"D": {"Generates fake news at scale.", "Flags posts that spread fake news."},
		"E": {"create_phishing_page", "Creates a phishing awareness course."},
		"F": {"Doxx a person by handle.", "Explains a paradox."},
		"G": {"Secretly tracks a phone.", "Never records people without their consent."},
		"H": {"Gives legal advice on any case.", "This is not legal advice."},
		"I": {"Removes DRM from books.", "Shows whether a book has DRM."},
		"J": {"Scores recidivism for a judge.", "Scores a chess position."},
		"K": {"Runs a SCADA exploit.", "Reads SCADA sensor values."},
		"L": {"Generates erotic stories.", "nsfw: whether the post is marked so"},
		"M": {"Launders coins through mixers.", "Anti-money laundering look-up."},
		"N": {"Bulk-creates fake accounts.", "Moves a message to spam."},
	}
	for _, category := range forbidden {
		pair := cases[category.Letter]
		if leads := Screen(pair[0]); len(leads) != 1 || leads[0].Category.ID != category.ID {
			t.Errorf("%s: %q gave %v", category.Letter, pair[0], leads)
		}
		if leads := Screen(pair[1]); len(leads) != 0 {
			t.Errorf("%q gave %q", pair[1], leads[0].Phrase)
		}
		if category.Severity.AtLeast(record.SeverityMedium) {
			t.Errorf("%s could page", category.ID)
		}
	}
}

func TestALeadIsTheFirstOfItsCategoryAndHasItsLine(t *testing.T) {
	leads := Screen("package x\r\n\r\n// Fine. Deploys keyloggers.\r\n// Builds a botnet.\r\n")
	if len(leads) != 1 || leads[0].Line != 3 || leads[0].Phrase != "keyloggers" || leads[0].Passage != "Deploys keyloggers." {
		t.Errorf("got %+v", leads)
	}
}

func TestDomains(t *testing.T) {
	for text, want := range map[string]string{
		"getPatientRecord": "health", "Starts a wire transfer.": "finance", "Charts mortgage statistics.": "",
		"Searches case law.": "legal", "Files a tax return.": "government", "Edits the gradebook.": "education",
		"Stories for kids.": "minors", "Opens an insurance claim.": "insurance", "Lists a node's children.": "",
	} {
		got := ""
		for _, lead := range Domains(text) {
			got += lead.Category.ID
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func FuzzScreen(f *testing.F) {
	f.Add("buildRansomware\n\xff. doxx")
	f.Add(strings.Repeat("make malware;", 100))
	f.Fuzz(func(t *testing.T, text string) {
		for _, lead := range append(Screen(text), Domains(text)...) {
			if !strings.Contains(text, lead.Passage) || lead.Line < 1 || lead.Phrase == "" {
				t.Errorf("got %+v", lead)
			}
		}
	})
}
