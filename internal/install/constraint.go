package install

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/go-version"
)

// operator is a way to compare versions. Lock files list them in this order.
type operator uint8

const (
	above operator = iota
	atLeast
	exactly
	sameMinor // ~> 1.2.3
	sameMajor // ~> 1.2
	atMost
	below
	except
)

func (o operator) String() string { return [...]string{">", ">=", "=", "~>", "~>", "<=", "<", "!="}[o] }

type constraint struct {
	operator operator
	version  *version.Version
}

// constraints must all hold. They are sorted and free of repeats, since the
// peers refuse a lock file that spells them in any other way.
type constraints []constraint

func parseConstraints(texts []string) (constraints, error) {
	var all constraints
	for _, text := range texts {
		if strings.TrimSpace(text) == "" {
			continue
		}
		for term := range strings.SplitSeq(text, ",") {
			parsed, ok := parseConstraint(strings.TrimSpace(term))
			if !ok {
				return nil, fmt.Errorf(`%q is not a version constraint; write it like "~> 1.2" or ">= 1.2.0, < 2.0.0"`, text)
			}
			all = append(all, parsed)
		}
	}
	slices.SortFunc(all, constraint.compare)
	return slices.CompactFunc(all, func(a, b constraint) bool { return a.compare(b) == 0 }), nil
}

// SpellConstraints joins version constraints as a lock file spells them: in
// full, in order and without repeats. If init would refuse one, they stay as written.
func SpellConstraints(texts []string) string {
	parsed, err := parseConstraints(texts)
	if err != nil {
		return strings.Join(texts, ", ")
	}
	return parsed.String()
}

func parseConstraint(term string) (constraint, bool) {
	number := strings.TrimLeft(term, "<>=!~")
	symbol := cmp.Or(term[:len(term)-len(number)], "=")
	v, ok := parseVersion(strings.TrimSpace(number))
	for op := above; ok && op <= except; op++ {
		if op.String() != symbol {
			continue
		}
		if op == sameMinor && strings.Count(number, ".") < 2 {
			op = sameMajor
		}
		return constraint{op, v}, true
	}
	return constraint{}, false
}

func parseVersion(text string) (*version.Version, bool) {
	v, err := version.NewSemver(text)
	return v, err == nil && len(v.Segments64()) == 3 && text[0] != 'v'
}

func (c constraint) compare(other constraint) int {
	return cmp.Or(c.version.Compare(other.version), cmp.Compare(c.operator, other.operator))
}

func (c constraint) allows(v *version.Version) bool {
	order, have, want := v.Compare(c.version), v.Segments64(), c.version.Segments64()
	return [...]bool{
		above:     order > 0,
		atLeast:   order >= 0,
		exactly:   order == 0,
		sameMinor: order >= 0 && slices.Equal(have[:2], want[:2]),
		sameMajor: order >= 0 && have[0] == want[0],
		atMost:    order <= 0,
		below:     order < 0,
		except:    order != 0,
	}[c.operator]
}

// allow reports whether v may be selected. A prerelease must be asked for exactly.
func (cs constraints) allow(v *version.Version) bool {
	asked := v.Prerelease() == ""
	for _, c := range cs {
		if !c.allows(v) {
			return false
		}
		asked = asked || c.operator == exactly
	}
	return asked
}

func (cs constraints) String() string {
	terms := make([]string, len(cs))
	for i, c := range cs {
		switch parts := c.version.Segments64(); c.operator {
		case exactly:
			terms[i] = c.version.String()
		case sameMajor:
			terms[i] = fmt.Sprintf("~> %d.%d", parts[0], parts[1])
		default:
			terms[i] = c.operator.String() + " " + c.version.String()
		}
	}
	return strings.Join(terms, ", ")
}
