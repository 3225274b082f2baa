package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpvigil/mcpvigil/record"
)

// fill sets every field under value, so that one which is added to a record
// and not to the codec fails the round trip. With gaps it leaves some out.
func fill(random *rand.Rand, value reflect.Value, gaps bool) {
	if gaps && random.IntN(4) == 0 {
		return
	}
	text := strings.Repeat("é\x00x", []int{1, 31, 32, 4095, 4096}[random.IntN(5)])
	switch value.Interface().(type) {
	case time.Time:
		value.Set(reflect.ValueOf(time.Unix(0, random.Int64N(4e18)).UTC()))
		return
	case []byte:
		value.SetBytes([]byte(text + "\xff"))
		return
	}
	switch value.Kind() {
	case reflect.String:
		value.SetString(text)
	case reflect.Bool:
		value.SetBool(true)
	case reflect.Int, reflect.Int64:
		value.SetInt(int64(int32(random.Uint32())) | 1)
	case reflect.Uint64:
		value.SetUint(random.Uint64())
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
		fill(random, value.Elem(), gaps)
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 2, 2))
		fill(random, value.Index(0), false)
		fill(random, value.Index(1), false)
	case reflect.Struct:
		for _, field := range value.Fields() {
			fill(random, field, gaps)
		}
	default:
		panic("teach fill about " + value.Type().String())
	}
}

func TestEveryFieldComesBack(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		var batch record.Batch
		fill(random, reflect.ValueOf(&batch).Elem(), false)
		batch.Exchanges[1] = new(record.Exchange)
		fill(random, reflect.ValueOf(batch.Exchanges[1]).Elem(), true)
		batch.Exchanges[0].ID, batch.Exchanges[1].ID = 0, 0
		got, err := DecodeBatch(EncodeBatch(batch))
		if err != nil || !reflect.DeepEqual(batch, got) {
			t.Fatalf("seed %d: %v %.2000s", seed, err, cmp.Diff(batch, got))
		}
	}
}

var small = record.Batch{
	Writer: "w", Sequence: 1, Findings: []record.Finding{{ID: "f"}}, Gaps: []record.Gap{{Count: 1}},
	Exchanges: []*record.Exchange{{
		Method: "ping", Time: time.Unix(1, 0), Request: &record.Message{Raw: []byte("{}"), Time: time.Unix(2, 0)},
		Parent: &record.Parent{ID: "1"}, HTTP: &record.HTTP{Request: record.Headers{{Name: "a"}}, Stream: &record.Stream{Events: 1}},
	}},
}

func frameOf(version byte, plain []byte) []byte {
	payload := AppendBytes(AppendBytes(nil, batchWriter, "w"), batchBody, Compress(nil, plain))
	return Seal(append(binary.BigEndian.AppendUint32(append([]byte(BatchMagic), version), uint32(len(payload))), payload...))
}

func TestDamageAndANewerFormatAreToldApart(t *testing.T) {
	frame := EncodeBatch(small)
	for at := range frame {
		flipped := bytes.Clone(frame)
		flipped[at] ^= 0x10
		for _, damaged := range [][]byte{flipped, frame[:at]} {
			if _, err := DecodeBatch(damaged); !errors.Is(err, ErrDamaged) {
				t.Fatalf("damage at byte %d gave %v", at, err)
			}
		}
	}
	if _, err := DecodeBatch(frameOf(batchVersion+1, []byte("anything"))); !errors.Is(err, ErrNewerFormat) {
		t.Errorf("got %v", err)
	}
	if got, err := DecodeBatch(frameOf(batchVersion, AppendBytes(nil, 99, "later"))); err != nil || got.Writer != "w" {
		t.Errorf("an unknown field gave %+v, %v", got, err)
	}
}

func FuzzDecodeBatch(f *testing.F) {
	frame := EncodeBatch(small)
	_, body, _ := openBatch(frame)
	plain, _ := Decompress(body)
	f.Add(frame)
	f.Add(plain)
	f.Fuzz(func(t *testing.T, data []byte) {
		// A valid frame takes the input past the checksum.
		for _, frame := range [][]byte{data, frameOf(batchVersion, data)} {
			batch, err := DecodeBatch(frame)
			if err != nil {
				if !errors.Is(err, ErrDamaged) && !errors.Is(err, ErrNewerFormat) {
					t.Fatal(err)
				}
				continue
			}
			if again, err := DecodeBatch(EncodeBatch(batch)); err != nil || len(again.Exchanges) != len(batch.Exchanges) || again.Writer != batch.Writer {
				t.Fatalf("%+v came back as %+v: %v", batch, again, err)
			}
		}
	})
}
