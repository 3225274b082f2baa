package fleet

import (
	"cmp"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/mcpvigil/mcpvigil/configs"
	"github.com/mcpvigil/mcpvigil/internal/base/naming"
)

// The names on the broker. Members of different releases meet there, so they never change.
const (
	streamName      = "MCPVIGIL"
	batchSubjects   = "mcpvigil.batches."
	partSubjects    = "mcpvigil.parts."
	decisionsBucket = "mcpvigil_decisions"
	membersBucket   = "mcpvigil_members"
)

// The error codes of JetStream that nats.go has no name for.
const (
	codeAccountResources  = 10002
	codeNoPeers           = 10005
	codeStorageResources  = 10047
	codeSecondUnfiltered  = 10099
	codeFilterIsNotUnique = 10100
)

func hasCode(err error, codes ...jetstream.ErrorCode) bool {
	refusal, refused := errors.AsType[*jetstream.APIError](err)
	return refused && slices.Contains(codes, refusal.ErrorCode)
}

// token makes a target's name one part of a key, which must be ASCII. No name
// starts with an underscore, so an encoded one is never another's.
func token(target string) string {
	plain := subjectToken(target)
	if strings.ContainsFunc(plain, func(r rune) bool { return r > unicode.MaxASCII }) {
		return "_" + base64.RawURLEncoding.EncodeToString([]byte(target))
	}
	return plain
}

// subjectToken makes a target's name one part of a subject.
func subjectToken(target string) string {
	if naming.CheckTarget(target) != nil {
		return "_"
	}
	return strings.ReplaceAll(target, ".", "=")
}

// broker is the connection, which reconnects by itself without limit.
type broker struct {
	settings configs.Fleet
	options  []nats.Option
	logger   *slog.Logger
	conn     *nats.Conn
	js       jetstream.JetStream

	mu         sync.Mutex
	connected  context.Context // ends when the connection is next lost
	disconnect context.CancelFunc
	refusal    error // why the last attempt to connect failed

	creating sync.Mutex
}

func newBroker(settings configs.Fleet, name string, logger *slog.Logger) (*broker, error) {
	b := &broker{settings: settings, logger: logger}
	b.connected, b.disconnect = context.WithCancel(context.Background())
	b.options = []nats.Option{
		nats.Name("mcpvigil " + string(settings.Role) + " " + name),
		nats.RetryOnFailedConnect(true), nats.MaxReconnects(-1), nats.IgnoreAuthErrorAbort(),
		nats.ReconnectWait(retryEvery), nats.PingInterval(5 * time.Second),
		nats.ReconnectBufSize(-1), // the spool is the buffer
		nats.DisconnectErrHandler(b.lost), nats.ReconnectErrHandler(b.refused),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			b.refused(nil, err)
			if errors.Is(err, nats.ErrPermissionViolation) {
				logger.Warn("fleet: the broker's permissions are too narrow", "error", err)
			}
		}),
	}
	if settings.TLS != (configs.ClientTLS{}) {
		option, err := secure(settings.TLS)
		if err != nil {
			return nil, fmt.Errorf("tls: %w", err)
		}
		b.options = append(b.options, option)
	}
	if settings.CredentialsFile != "" {
		option, err := credentials(settings.CredentialsFile)
		if err != nil {
			return nil, fmt.Errorf("credentials_file: %w", err)
		}
		b.options = append(b.options, option)
	}
	return b, nil
}

func (b *broker) connect() (err error) {
	if b.conn, err = nats.Connect(b.settings.NATS, b.options...); err != nil {
		return err
	}
	b.js, err = jetstream.New(b.conn)
	return err
}

func (b *broker) lost(_ *nats.Conn, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.disconnect()
	b.connected, b.disconnect = context.WithCancel(context.Background())
	b.refusal = err
}

func (b *broker) refused(_ *nats.Conn, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.refusal = err
}

var errAway = errors.New("the broker cannot be reached")

// session is the stream and the buckets, for as long as one connection lasts.
type session struct {
	js                 jetstream.JetStream
	stream             jetstream.Stream
	decisions, members *chunkedKV
	// largest is the most that one message carries.
	largest int
}

// withSession runs use until it ends or the connection is lost.
func (b *broker) withSession(ctx context.Context, use func(context.Context, *session) error) error {
	b.mu.Lock()
	connected, refusal := b.connected, b.refusal
	b.mu.Unlock()
	if !b.conn.IsConnected() {
		return fmt.Errorf("%w: %w", errAway, cmp.Or(b.conn.LastError(), refusal, nats.ErrNoServers))
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(connected, cancel)()
	link, err := b.open(ctx)
	if err == nil {
		err = use(ctx, link)
	}
	if connected.Err() != nil {
		return errAway
	}
	return err
}

// open creates what is missing. What exists is left as the operator has set it.
func (b *broker) open(ctx context.Context) (l *session, err error) {
	b.creating.Lock()
	defer b.creating.Unlock()
	const headroom = 512 // for headers
	l = &session{js: b.js, largest: max(int(min(b.conn.MaxPayload(), 1<<20))-headroom, headroom)}
	if l.stream, err = b.js.Stream(ctx, streamName); errors.Is(err, jetstream.ErrStreamNotFound) {
		l.stream, err = b.createStream(ctx)
	}
	if err != nil {
		return nil, explain(err)
	}
	if limit := l.stream.CachedInfo().Config.MaxMsgSize; limit > 2*headroom {
		l.largest = min(l.largest, int(limit)-headroom)
	}
	if l.decisions, err = b.openBucket(ctx, l, decisionsBucket, 0); err != nil {
		return nil, explain(err)
	}
	l.members, err = b.openBucket(ctx, l, membersBucket, forgetAfter)
	return l, explain(err)
}

func explain(err error) error {
	switch {
	case errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrJetStreamNotEnabled):
		return fmt.Errorf("JetStream does not answer; start the broker as nats-server -js: %w", err)
	case hasCode(err, codeNoPeers):
		return fmt.Errorf("%w; start more brokers, or lower fleet.stream_replicas or fleet.stream_size", err)
	}
	return err
}

func (b *broker) createStream(ctx context.Context) (jetstream.Stream, error) {
	config := jetstream.StreamConfig{
		Name: streamName, Description: "mcpvigil: batches on their way to a collector",
		Subjects: []string{batchSubjects + "*", partSubjects + "*"},
		// A batch goes only when it is stored. A full stream refuses, so that replicas keep theirs.
		Retention: jetstream.WorkQueuePolicy, Discard: jetstream.DiscardNew, MaxBytes: int64(b.settings.StreamSize),
		Storage: jetstream.FileStorage, Replicas: b.settings.StreamReplicas,
	}
	if config.Replicas == 0 && b.conn.ConnectedClusterName() != "" {
		config.Replicas = 3
	}
	stream, err := b.js.CreateStream(ctx, config)
	if hasCode(err, codeStorageResources, codeAccountResources) {
		b.logger.Warn("fleet: the broker has less room than fleet.stream_size, so its own limit applies", "stream_size", b.settings.StreamSize)
		config.MaxBytes = -1
		return b.js.CreateStream(ctx, config)
	}
	return stream, err
}

func (b *broker) openBucket(ctx context.Context, l *session, name string, ttl time.Duration) (*chunkedKV, error) {
	bucket, err := b.js.KeyValue(ctx, name)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		bucket, err = b.js.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: name, TTL: ttl, Replicas: l.stream.CachedInfo().Config.Replicas})
	}
	return &chunkedKV{bucket: bucket, largest: l.largest, chunked: map[string]chunks{}}, err
}
