package e2e

import (
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nkeys"

	"github.com/mcpvigil/mcpvigil/internal/dev/mcptest/product"
)

// orPanic is for making keys, which does not fail.
func orPanic[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// operatorMode returns a broker's config with one account, and the .creds file of its user.
func operatorMode() (config, creds string) {
	operator, system, account, user := orPanic(nkeys.CreateOperator()), orPanic(nkeys.CreateAccount()), orPanic(nkeys.CreateAccount()), orPanic(nkeys.CreateUser())
	id := func(pair nkeys.KeyPair) string { return orPanic(pair.PublicKey()) }
	claims := jwt.NewAccountClaims(id(account))
	claims.Limits.DiskStorage = 64 << 20 // less than the stream asks for
	config = fmt.Sprintf("operator: %q\nsystem_account: %s\nresolver: MEMORY\nresolver_preload: {%[2]s: %q, %s: %q}",
		orPanic(jwt.NewOperatorClaims(id(operator)).Encode(operator)),
		id(system), orPanic(jwt.NewAccountClaims(id(system)).Encode(operator)), id(account), orPanic(claims.Encode(operator)))
	return config, string(orPanic(jwt.FormatUserConfig(orPanic(jwt.NewUserClaims(id(user)).Encode(account)), orPanic(user.Seed()))))
}

func mustCarryACall(t *testing.T, broker string, args ...string) {
	t.Helper()
	collector, replica := newCollector(t, broker, args...).start(), newReplica(t, broker, "pod-0", args...).start()
	product.Echo(t, replica.URL("default"), "hello")
	collector.awaitMetric(1, "mcpvigil_fleet_exchanges_total")
}

func mustBeRefused(t *testing.T, broker, why string, args ...string) *member {
	t.Helper()
	replica := newReplica(t, broker, "refused", args...).start()
	replica.Await(why, func() bool { return strings.Contains(replica.Output(), why) })
	mustContain(t, product.Echo(t, replica.URL("default"), "still served"), "still served")
	return replica
}

func TestFleetUsesTLSAndCredentials(t *testing.T) {
	t.Parallel()
	files, donor := product.NewFolder(t), httptest.NewTLSServer(nil)
	donor.Close()
	pair := donor.TLS.Certificates[0]
	certificate := files.WriteFile("cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Certificate[0]})))
	key := files.WriteFile("key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: orPanic(x509.MarshalPKCS8PrivateKey(pair.PrivateKey))})))
	config, creds := operatorMode()
	broker := product.NewBroker(t, config, fmt.Sprintf("tls {cert_file: %q, key_file: %q}", certificate, key))

	url, savedOnWindows := "tls://"+broker.Address, "\uFEFF"+strings.ReplaceAll(creds, "\n", "\r\n")
	mustCarryACall(t, url, "--nats-ca", certificate, "--nats-creds", files.WriteFile("user.creds", savedOnWindows))
	mustBeRefused(t, url, "unknown authority", "--nats-creds", files.WriteFile("user.creds", creds))
	mustBeRefused(t, url, "uthorization", "--nats-ca", certificate)
}

func TestFleetUsesASeedOrAPasswordAndLogsNeither(t *testing.T) {
	t.Parallel()
	user, password := orPanic(nkeys.CreateUser()), rand.Text()
	bySeed := product.NewBroker(t, fmt.Sprintf("authorization {users: [{nkey: %s}]}", orPanic(user.PublicKey())))
	mustCarryACall(t, bySeed.URL, "--nats-creds", product.NewFolder(t).WriteFile("user.nk", string(orPanic(user.Seed()))))

	byPassword := product.NewBroker(t, fmt.Sprintf("authorization {user: vigil, password: %q}", password))
	mustCarryACall(t, "nats://vigil:"+password+"@"+byPassword.Address)
	refused := mustBeRefused(t, "nats://other:"+password+"@"+byPassword.Address, "uthorization")
	if strings.Contains(refused.Output()+refused.folder.Must("fleet"), password) {
		t.Error("the password was shown")
	}
}

func TestFleetMistakesStopTheStart(t *testing.T) {
	t.Parallel()
	folder, broker := product.NewFolder(t), "nats://"+product.FreeAddress(t)
	for want, args := range map[string][]string{
		"needs --role":           {"--nats", broker},
		"needs a broker":         {"--role=collector"},
		`"collector"`:            {"--nats", broker, "--role=colector"},
		"not a broker's address": {"--nats=http://127.0.0.1:1", "--role=collector"},
		"nothing to serve":       {"--nats", broker, "--role=replica"},
		"--collect is for":       {"--nats", broker, "--role=replica", "--collect=a"},
		"absent.creds":           {"--nats", broker, "--role=collector", "--nats-creds=absent.creds"},
		"neither a NATS .creds":  {"--nats", broker, "--role=collector", "--nats-creds", folder.WriteFile("junk.creds", "junk")},
		"no PEM certificate":     {"--nats", broker, "--role=collector", "--nats-ca", folder.WriteFile("junk.pem", "junk")},
	} {
		got := folder.Run(append([]string{"serve", "--admin-listen=127.0.0.1:0"}, args...)...)
		mustEqual(t, want, got.Status, 2)
		mustContain(t, got.Stderr, want)
	}
}
