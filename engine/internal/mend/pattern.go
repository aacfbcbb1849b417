package mend

type patternKey struct{}
type pattern struct{}
