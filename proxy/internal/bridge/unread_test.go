package bridge

import (
	"context"
	"errors"
	"io"
	"testing"
	"testing/synctest"
)

func TestStalledClientsMakeWayWhenMemoryIsShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var set unreadSet
		reply := make([]byte, 32<<20) // shared, so the test itself takes little
		answered := func() *stream {
			ctx, hangUp := context.WithCancel(t.Context())
			s := newStream(ctx, hangUp, 1, &set)
			set.makeRoom(int64(len(reply)))
			s.push(event{data: reply, final: true})
			return s
		}
		streams := []*stream{}
		for range 200 {
			streams = append(streams, answered())
			if held := set.account.Held(); held > 512<<20 {
				t.Fatalf("%d MiB are held", held>>20)
			}
		}
		if _, err := io.Copy(io.Discard, streams[0]); !errors.Is(err, errTooSlow) {
			t.Errorf("the first client: %v", err)
		}
		if n, err := io.Copy(io.Discard, streams[199]); err != nil || n < int64(len(reply)) {
			t.Errorf("the last client read %d bytes: %v", n, err)
		}
		for _, s := range streams {
			s.Close()
		}
		synctest.Wait()
		expect(t, set.account.Held(), 0)
	})
}
