package engine

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/ibtally/ibtally/engine/internal/mend"
	"github.com/yuin/gopher-lua/ast"
)

// Terms have no closed list: a driver may have any counter, and a script can declare more. So a word is wrong only
// if it is very nearly a term.

// learnTerms lists the terms of the modules, and those that the script and its own libraries declare.
func (c *checker) learnTerms() {
	for _, term := range c.it.engine.terms() {
		c.terms = append(c.terms, term.Name)
	}
	for _, t := range c.types.objects {
		if t.OtherKeys != nil {
			c.otherKeys = append(c.otherKeys, t.OtherKeys()...)
		}
	}
	c.learnDeclared(c.outline, map[string]bool{})
}

func (c *checker) learnDeclared(file *outline, visited map[string]bool) {
	for _, expr := range file.expressions {
		if c.declaresTerms(file, expr) {
			c.learnNames(file)
		}
		name := file.required(expr)
		if name == "" || visited[name] || strings.HasPrefix(name, bundledPrefix) {
			continue
		}
		visited[name] = true
		source, path, _ := c.it.engine.beside(c.script.folder).findLibrary(name) // a missing one has no source
		if chunk, err := mend.Parse(source, path); err == nil {
			c.learnDeclared(outlineOf(chunk), visited)
		}
	}
}

func (c *checker) declaresTerms(file *outline, expr ast.Expr) bool {
	member, ok := expr.(*ast.AttrGetExpr)
	return ok && slices.ContainsFunc(c.it.engine.Modules, func(m *Module) bool {
		f := findFunc(m.Funcs, constantText(member.Key))
		return f != nil && f.DeclaresTerms && m.Name == file.builtIn(member.Object)
	})
}

// learnNames takes the names from a file that declares terms. If it computes some, no word can be called wrong.
func (c *checker) learnNames(file *outline) {
	for _, value := range file.valuesUnder("name") {
		if name := constantText(value); name != "" {
			c.terms = append(c.terms, name)
		} else {
			c.hasComputedTerms = true
		}
	}
}

// couldBeTerm leaves out short words, of which too many resemble each other.
var couldBeTerm = regexp.MustCompile(`^[A-Za-z]\w{7,}$`)

func isCapitalised(word string) bool { return word[0] >= 'A' && word[0] <= 'Z' }

func withoutDigits(word string) string {
	return strings.Join(strings.FieldsFunc(word, unicode.IsDigit), "")
}

// meantTerm gives the term that a word is a misspelling of, or "".
func (c *checker) meantTerm(word string) string {
	if !couldBeTerm.MatchString(word) || c.hasComputedTerms || slices.Contains(c.otherKeys, word) {
		return ""
	}
	// Lanes and priorities are numbered, and a script may add the number itself.
	stem := withoutDigits(word)
	if slices.ContainsFunc(c.terms, func(term string) bool { return withoutDigits(term) == stem }) {
		return ""
	}
	// A record's own field, such as symbol_errors, may well resemble a term written in another style.
	alike := slices.DeleteFunc(slices.Clone(c.terms), func(term string) bool { return isCapitalised(term) != isCapitalised(word) })
	meant := nearest(word, alike, min(len(word)/6, 2))
	if meant == "" && isCapitalised(word) && len(word) >= 10 {
		singular := strings.TrimSuffix(word, "s")
		if i := slices.IndexFunc(alike, func(term string) bool { return term == singular+"Counter" || term == "Port"+word }); i >= 0 {
			meant = alike[i]
		}
	}
	return meant
}

// checkTerm looks at a name, a key or a string.
func (c *checker) checkTerm(e *ast.StringExpr) {
	word := e.Value
	isOwnField := c.ownKeys[word] && !isCapitalised(word) && !c.termKeys[e]
	if c.assigned[word] || isOwnField {
		return
	}
	if meant := c.meantTerm(word); meant != "" {
		c.report(cmp.Or(e.Line(), 1), "unknown counter %q; did you mean %q?", word, meant)
	}
}
