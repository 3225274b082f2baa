package main

import (
	"fmt"
	"time"
)

// row is one hop's figure.
type row struct {
	name  string
	value float64
}

// show prints rows, each over the first.
func show(title, unit string, rows ...row) {
	fmt.Printf("\n%s\n", title)
	for _, r := range rows {
		fmt.Printf("  %-28s %10.1f %-3s %6.2f times\n", r.name, r.value, unit, r.value/rows[0].value)
	}
}

func note(format string, args ...any) { fmt.Printf("  "+format+"\n", args...) }

func microseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }
