// Package datadir knows the data folder: where it is, the secrets that it
// keeps, and whether a daemon is running on it.
package datadir

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
)

// Variable names the data folder in the environment.
const Variable = "MCPVIGIL_DATA_DIR"

// Default returns MCPVIGIL_DATA_DIR, else a folder in the user's state folder.
func Default() (string, error) {
	if dir := os.Getenv(Variable); dir != "" {
		return dir, nil
	}
	state, err := userStateDir()
	if err != nil {
		return "", fmt.Errorf("no data folder: %w; pass --data-dir or set MCPVIGIL_DATA_DIR", err)
	}
	return filepath.Join(state, "mcpvigil"), nil
}

func userStateDir() (string, error) {
	switch runtime.GOOS {
	case "windows":
		return os.UserCacheDir() // %LocalAppData%, which does not roam
	case "darwin":
		return os.UserConfigDir()
	}
	if state := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(state) {
		return state, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		// A client may start its servers with an empty environment.
		if account, lookupErr := user.Current(); lookupErr == nil && filepath.IsAbs(account.HomeDir) {
			home, err = account.HomeDir, nil
		}
	}
	return filepath.Join(home, ".local", "state"), err
}

// Key returns the key of the hashes in placeholders. All who share the folder share it.
func Key(dir string) ([]byte, error) {
	key, err := secret(dir, "key")
	return []byte(key), err
}

// SetKey makes a fleet's key the folder's, and reports whether that is a change.
func SetKey(dir, key string) (changed bool, err error) {
	key = strings.TrimSpace(key)
	if old, err := Key(dir); err == nil && string(old) == key {
		return false, nil
	}
	err = textfile.Replace(filepath.Join(dir, "key"), []byte(key+"\n"), 0o600)
	return err == nil, err
}

// TokenFile is the file in the data folder that holds a generated admin token.
const TokenFile = "admin-token"

// Token returns the admin token: MCPVIGIL_ADMIN_TOKEN, else the folder's own.
func Token(dir string) (string, error) {
	if token := strings.TrimSpace(os.Getenv("MCPVIGIL_ADMIN_TOKEN")); token != "" {
		return token, nil
	}
	return secret(dir, TokenFile)
}

// secret reads a random value, which the first process to ask creates.
func secret(dir, name string) (string, error) {
	path := filepath.Join(dir, name)
	text, err := textfile.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(dir, 0o700); err == nil {
			err = textfile.Create(path, []byte(rand.Text()+rand.Text()+"\n"), 0o600)
		}
		if err == nil || errors.Is(err, fs.ErrExist) {
			text, err = textfile.Read(path)
		}
	}
	if err != nil {
		return "", fmt.Errorf("data folder: %w", err)
	}
	value := strings.TrimSpace(string(text))
	if value == "" {
		return "", fmt.Errorf("%s is empty; delete it to have a new one made", path)
	}
	return value, nil
}

// CA returns the folder of the forward proxy's certificate authority.
func CA(dir string) string { return filepath.Join(dir, "ca") }
