package fleet

import (
	"bytes"
	"fmt"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"

	"github.com/mcpvigil/mcpvigil/internal/base/textfile"
)

// credentialsFile is read for each connection, so that it can be renewed without a restart.
type credentialsFile string

func credentials(path string) (nats.Option, error) {
	file := credentialsFile(path)
	pair, token, err := file.read()
	if err != nil {
		return nil, err
	}
	if token != "" {
		return nats.UserJWT(file.token, file.sign), nil
	}
	public, err := pair.PublicKey()
	return nats.Nkey(public, file.sign), err
}

// read returns no token for a file that holds only a seed.
func (f credentialsFile) read() (pair nkeys.KeyPair, token string, err error) {
	content, err := textfile.Read(string(f))
	if err != nil {
		return nil, "", err
	}
	if pair, err = nkeys.ParseDecoratedUserNKey(content); err != nil {
		return nil, "", fmt.Errorf("%s is neither a NATS .creds file nor a user's NKey seed: %w", f, err)
	}
	if bytes.Contains(content, []byte("USER JWT")) {
		token, err = nkeys.ParseDecoratedJWT(content)
	}
	return pair, token, err
}

func (f credentialsFile) token() (string, error) {
	_, token, err := f.read()
	return token, err
}

func (f credentialsFile) sign(nonce []byte) ([]byte, error) {
	pair, _, err := f.read()
	if err != nil {
		return nil, err
	}
	defer pair.Wipe()
	return pair.Sign(nonce)
}
