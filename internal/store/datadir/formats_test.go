package datadir

import (
	"crypto/rand"
	"os"
	"path/filepath"
	"testing"

	"github.com/gofrs/flock"
)

// These files hold secrets, so they are built here as format 1 has them.
func TestFormat1SecretsAndAnnouncementAreRead(t *testing.T) {
	t.Setenv("MCPVIGIL_ADMIN_TOKEN", "")
	dir, key, token, passing := t.TempDir(), rand.Text()+rand.Text(), rand.Text()+rand.Text(), rand.Text()
	for name, content := range map[string]string{
		"key": key + "\n", "admin-token": token + "\n",
		"daemon.json": `{"url":"https://127.0.0.1:8471","token":"` + passing + `","certificate":"REVS"}`,
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	lock := flock.New(filepath.Join(dir, "daemon.lock"))
	if err := lock.Lock(); err != nil {
		t.Fatal(err)
	}
	defer lock.Close()

	if got, err := Key(dir); string(got) != key {
		t.Errorf("the key is %q, %v", got, err)
	}
	if got, err := Token(dir); got != token {
		t.Errorf("the token is %q, %v", got, err)
	}
	if got, _ := FindDaemon(dir); got.URL != "https://127.0.0.1:8471" || got.Token != passing || string(got.Certificate) != "DER" {
		t.Errorf("the daemon is %+v", got)
	}
	if CA(dir) != filepath.Join(dir, "ca") {
		t.Errorf("the authority is in %s", CA(dir))
	}
}
