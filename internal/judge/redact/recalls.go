package redact

// Recalls reports whether a document's Earlier would add to what Find finds in it.
func (r *Redactor) Recalls(d Document) bool {
	d.Hits = nil
	d.Earlier.search(r, &d)
	return len(d.Hits) > 0
}
