package pairing

const (
	maxOutlineString = 4 << 10
	maxOutline       = 1 << 20
)

// outlineLimits is how large a container may grow before it is emptied, by its
// depth in a message: the message, its params or result, and their members.
var outlineLimits = [...]int{1: maxOutline, 2: 64 << 10, 3: 8 << 10}

// outliner copies streamed JSON while emptying its long strings and large
// containers. What is left is small, valid if the input was, and has the envelope.
type outliner struct {
	out []byte

	depth    int // 1 inside a message, also in a batch
	started  bool
	opened   [len(outlineLimits)]int // where the open container of each depth starts in out
	emptying int                     // the depth of the container being emptied, or 0

	inString, escaped, longString bool
	stringStart                   int
}

func (o *outliner) write(chunk []byte) {
	for _, b := range chunk {
		if len(o.out) > maxOutline {
			return
		}
		if o.inString {
			o.stringByte(b)
		} else {
			o.structureByte(b)
		}
	}
}

func (o *outliner) stringByte(b byte) {
	switch {
	case o.escaped:
		o.escaped = false
	case b == '\\':
		o.escaped = true
	case b == '"':
		o.inString, o.longString = false, false
	}
	if o.emptying != 0 || o.longString {
		return
	}
	o.out = append(o.out, b)
	if o.inString && len(o.out)-o.stringStart > maxOutlineString {
		o.out, o.longString = o.out[:o.stringStart], true
	}
}

func (o *outliner) structureByte(b byte) {
	switch b {
	case ' ', '\t', '\r', '\n':
		return
	case '"':
		o.inString, o.stringStart = true, len(o.out)+1
	case '{', '[':
		if o.started || b == '{' {
			o.depth++
		}
		if o.emptying == 0 && o.depth > 0 && o.depth < len(o.opened) {
			o.opened[o.depth] = len(o.out) + 1
		}
	case '}', ']':
		if o.emptying == o.depth {
			o.emptying = 0
		}
		o.depth--
	}
	o.started = true
	if o.emptying != 0 {
		return
	}
	o.out = append(o.out, b)
	for depth := 2; depth <= min(o.depth, len(o.opened)-1); depth++ {
		if len(o.out)-o.opened[depth] > outlineLimits[depth] {
			o.out, o.emptying = o.out[:o.opened[depth]], depth
			return
		}
	}
}
