package boltfile

import (
	"fmt"
	"math"
	"os"

	"github.com/mcpvigil/mcpvigil/internal/store/codec"
)

// How many pages checkPages reads. The opening check covers every branch of a
// file of several gigabytes, and takes the same time for any size.
const (
	topPages     = 1
	openingPages = 16384
	allPages     = math.MaxInt
)

// The layout of bbolt's other pages, in bytes.
const (
	pageFlags    = 8
	pageCount    = 10
	pageOverflow = 12
	pageHead     = 16
	elementSize  = 16
	bucketHead   = 16

	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10
	bucketValue  = 0x01
	longCount    = 0xFFFF // the real count is the first element
)

// checkPages looks for the damage that no recover can catch: a loop of pages
// overflows bbolt's stack, and a wild size exhausts the memory. It reads the
// tree from the top, and stops after limit pages.
func checkPages(file *os.File, limit int) error {
	h, err := readHead(file)
	if err != nil {
		return err
	}
	w := walk{file: file, taken: make([]bool, h.pages)}
	if !w.take(0) || !w.take(1) || !w.take(h.freelist) || !w.follow(h.root) {
		return fmt.Errorf("%w: its header is wrong", codec.ErrDamaged)
	}
	// A version can be read without the list of free pages.
	if limit > topPages {
		if err := w.visit(h.freelist, w.freelist); err != nil {
			return err
		}
	}
	for at := 0; at < min(len(w.queue), limit); at++ {
		if err := w.visit(w.queue[at], w.node); err != nil {
			return err
		}
	}
	return nil
}

type walk struct {
	file   *os.File
	taken  []bool // every page has one use at most
	queue  []uint64
	buffer [PageSize]byte
}

func (w *walk) take(id uint64) bool {
	if id >= uint64(len(w.taken)) || w.taken[id] {
		return false
	}
	w.taken[id] = true
	return true
}

func (w *walk) follow(id uint64) bool {
	w.queue = append(w.queue, id)
	return w.take(id)
}

func (w *walk) visit(id uint64, isSound func(page []byte) bool) error {
	page := w.buffer[:]
	if _, err := w.file.ReadAt(page, int64(id)*PageSize); err != nil {
		return err
	}
	sound, overflow := u64(page) == id, u32(page[pageOverflow:])
	for next := id + 1; sound && next <= id+overflow; next++ {
		sound = w.take(next)
	}
	if sound && overflow > 0 {
		page = make([]byte, (overflow+1)*PageSize)
		if _, err := w.file.ReadAt(page, int64(id)*PageSize); err != nil {
			return err
		}
	}
	if !sound || !isSound(page) {
		return fmt.Errorf("%w: page %d is broken", codec.ErrDamaged, id)
	}
	return nil
}

func (w *walk) freelist(page []byte) bool {
	count, ids := u16(page[pageCount:]), page[pageHead:]
	if count == longCount {
		count, ids = u64(ids), ids[8:]
	}
	sound := u16(page[pageFlags:]) == freelistPage && count <= uint64(len(ids)/8)
	for i := uint64(0); sound && i < count; i++ {
		sound = w.take(u64(ids[8*i:]))
	}
	return sound
}

func (w *walk) node(page []byte) bool {
	flags, count := u16(page[pageFlags:]), u16(page[pageCount:])
	sound := (flags == leafPage || (flags == branchPage && count > 0)) && pageHead+count*elementSize <= uint64(len(page))
	for i := uint64(0); sound && i < count; i++ {
		if element := page[pageHead+i*elementSize:]; flags == branchPage {
			sound = u32(element)+u32(element[4:]) <= uint64(len(element)) && w.follow(u64(element[8:]))
		} else {
			sound = w.leafElement(element)
		}
	}
	return sound
}

func (w *walk) leafElement(element []byte) bool {
	start, size := u32(element[4:])+u32(element[8:]), u32(element[12:])
	if start < elementSize || start+size > uint64(len(element)) {
		return false
	}
	switch value := element[start : start+size]; {
	case u32(element)&bucketValue == 0:
		return true
	case size < bucketHead:
		return false
	case u64(value) != 0:
		return w.follow(u64(value))
	default: // a small bucket has its page inline
		return size >= bucketHead+pageHead && u16(value[bucketHead+pageFlags:]) == leafPage && w.node(value[bucketHead:])
	}
}
