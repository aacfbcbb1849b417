package reading

// NewStatement declares one more of the Statements. Call it only while packages are initialised.
func NewStatement(of Sort, name string, fields ...Fields) *Set {
	set := NewRowSet(of, name, fields...)
	Statements = append(Statements, set)
	return set
}
