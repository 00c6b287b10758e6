package sdk

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"
)

// role is what a struct describes, which decides the options that it may use.
type role uint8

const (
	roleResource role = iota
	roleReader        // a data source or an ephemeral resource
	roleProvider
	rolePlain // a function's values, or an old state
)

// builder makes the shape of one struct and collects all its mistakes.
type builder struct {
	role role
	// by is [DataSource.By].
	by       []string
	hook     Schema
	open     []reflect.Type
	mistakes []error
}

// place is what an attribute inherits from those around it.
type place struct {
	path                                     string
	readOnly, computed, writeOnly, sensitive bool
	inAttribute, inSet                       bool
}

func (b *builder) fail(format string, args ...any) {
	b.mistakes = append(b.mistakes, fmt.Errorf(format, args...))
}

// structShape builds the shape of t, which must be a struct.
func (b *builder) structShape(t reflect.Type, customize func(*Schema)) (*shape, error) {
	if t.Kind() != reflect.Struct {
		return nil, fmt.Errorf("the type %s is not a struct", t)
	}
	if customize != nil {
		if err := protect(func() error { customize(&b.hook); return nil }); err != nil {
			return nil, fmt.Errorf("its Customize hook: %w", err)
		}
	}
	s := &shape{kind: kindObject, goType: t}
	b.fillObject(s, place{})
	s.setWire()
	b.finishHook(s)
	for _, name := range b.by {
		if s.attribute(name) == nil {
			b.fail("By names %q, which is not an attribute", name)
		}
	}
	return s, errors.Join(b.mistakes...)
}

func marshalsText(t reflect.Type) bool {
	p := reflect.PointerTo(t)
	return p.Implements(reflect.TypeFor[encoding.TextMarshaler]()) && p.Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func kindOf(t reflect.Type) (kind, bool) {
	switch t {
	case reflect.TypeFor[time.Time]():
		return kindTime, true
	case reflect.TypeFor[time.Duration]():
		return kindDuration, true
	case reflect.TypeFor[json.RawMessage]():
		return kindJSON, true
	}
	switch k := t.Kind(); {
	case k == reflect.String:
		return kindString, true
	case k == reflect.Bool:
		return kindBool, true
	case k >= reflect.Int && k <= reflect.Int64:
		return kindInt, true
	case k >= reflect.Uint && k <= reflect.Uint64:
		return kindUint, true
	case k == reflect.Float32 || k == reflect.Float64:
		return kindFloat, true
	case marshalsText(t):
		return kindText, true
	case k == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return kindBytes, true
	case k == reflect.Slice:
		return kindList, true
	case k == reflect.Map:
		return kindMap, t.Key().Kind() == reflect.String
	default:
		return kindObject, k == reflect.Struct
	}
}

// shapeOf builds the shape of a field's type, or of its elements.
func (b *builder) shapeOf(t reflect.Type, set bool, at place) (*shape, error) {
	s := &shape{goType: t}
	if t.Kind() == reflect.Pointer {
		s.goType, s.pointer = t.Elem(), true
	}
	var supported bool
	if s.kind, supported = kindOf(s.goType); !supported {
		return nil, fmt.Errorf("the type %s is not supported; for free-form data use json.RawMessage, or leave the field out with tf:\"-\"", t)
	}
	if slices.Contains(b.open, s.goType) {
		return nil, fmt.Errorf("the type %s is recursive; leave the field out with tf:\"-\"", s.goType)
	}
	switch s.kind {
	case kindObject:
		known := len(b.mistakes)
		b.fillObject(s, at)
		if len(s.attributes) == 0 && s.goType.NumField() > 0 && len(b.mistakes) == known && b.by == nil {
			return nil, fmt.Errorf("the type %s has no field that could be an attribute", s.goType)
		}
	case kindList, kindMap:
		if set && s.kind == kindList {
			s.kind = kindSet
		}
		b.open = append(b.open, s.goType)
		element, err := b.shapeOf(s.goType.Elem(), false, at)
		b.open = b.open[:len(b.open)-1]
		if err != nil {
			return nil, err
		}
		s.element = element
	}
	s.setWire()
	return s, nil
}

func (b *builder) fillObject(s *shape, at place) {
	b.open = append(b.open, s.goType)
	for _, f := range b.fields(s) {
		a, err := b.attribute(f, at)
		switch {
		case err != nil:
			b.fail("%s: %w", f, err)
		case a == nil:
		case s.attribute(a.name) != nil:
			b.fail("%s: the name %q is also that of field %s", f, a.name, s.attribute(a.name).goName)
		default:
			s.add(a)
		}
	}
	b.open = b.open[:len(b.open)-1]
}

// reserved reports whether the language keeps a top-level name for itself.
func (b *builder) reserved(name string) bool {
	switch name {
	case "count", "for_each", "provider", "depends_on", "lifecycle":
		return b.role == roleResource || b.role == roleReader
	case "provisioner", "connection":
		return b.role == roleResource
	case "alias", "version":
		return b.role == roleProvider
	}
	return false
}

// attribute returns nil for a field that is left out.
func (b *builder) attribute(f field, at place) (*attribute, error) {
	a := &attribute{name: f.name, path: f.name, goName: f.Name, index: f.Index, doc: f.Tag.Get("doc"), deprecated: f.Tag.Get("deprecated")}
	if at.path != "" {
		a.path = at.path + "." + a.name
	}
	e := b.hook.edits[a.path]
	if e == nil {
		e = &edit{}
	}
	e.used = true
	t, err := parseTag(f.options, e.options)
	switch {
	case err != nil:
		return nil, err
	case t.has("-"), t.has("writeonly") && b.by != nil:
		return nil, nil
	case !validName(a.name):
		return nil, fmt.Errorf("%q is not a valid name; use lower-case letters, digits and underscores in a tf tag", a.name)
	}
	if b.by != nil && at.path == "" {
		at.readOnly = !slices.Contains(b.by, a.name)
		t.drop("optional", "computed", "readonly", "stable", "default")
		t["required"] = ""
	}
	if err := b.setOptions(a, f, t, at); err != nil {
		return nil, err
	}
	if at.path == "" && !a.readOnly() && b.reserved(a.name) {
		return nil, fmt.Errorf("the name %q is reserved by the language; give it another in a tf tag", a.name)
	}
	if a.shape, err = b.shapeOf(f.Type, t.has("set"), a.inside(t, at)); err != nil {
		return nil, err
	}
	if err := b.setTypedOptions(a, t); err != nil {
		return nil, err
	}
	return a, a.applyEdit(e)
}

// inside returns the place of the attributes that a holds.
func (a *attribute) inside(t tag, at place) place {
	return place{
		path:        a.path,
		readOnly:    a.readOnly(),
		computed:    at.computed || a.computed,
		writeOnly:   a.writeOnly,
		sensitive:   a.block && a.sensitive,
		inAttribute: !a.block,
		inSet:       at.inSet || t.has("set") || t.has("unordered"),
	}
}

func (a *attribute) applyEdit(e *edit) error {
	if e.doc != "" {
		a.doc = e.doc
	}
	if e.deprecated != "" {
		a.deprecated = e.deprecated
	}
	for _, v := range e.validators {
		s := a.level(v.of)
		if s == nil {
			return fmt.Errorf("its Validate function takes %s, but the field is %s", v.of, a.goType)
		}
		s.validators = append(s.validators, v)
	}
	for _, q := range e.equalities {
		s := a.level(q.of)
		if s == nil {
			return fmt.Errorf("its Equal function takes %s, but the field is %s", q.of, a.goType)
		}
		if a.block {
			return errors.New("blocks cannot have an Equal function; give one to their attributes")
		}
		s.equalities = append(s.equalities, q)
	}
	return nil
}

// level returns whichever of s and its elements has the type t, or nil.
func (s *shape) level(t reflect.Type) *shape {
	for s != nil && s.goType != t {
		s = s.element
	}
	return s
}

// finishHook applies what the hook asked of the whole struct, and reports what
// it asked of attributes that do not exist.
func (b *builder) finishHook(root *shape) {
	for _, path := range slices.Sorted(maps.Keys(b.hook.edits)) {
		switch e := b.hook.edits[path]; {
		case path == "" && len(e.options)+len(e.equalities)+len(e.doc)+len(e.deprecated) == 0:
			for _, v := range e.validators {
				if v.of != root.goType {
					b.fail("the Validate function for the whole struct takes %s, and not %s", v.of, root.goType)
				} else if b.by == nil {
					root.validators = append(root.validators, v)
				}
			}
		case !e.used:
			b.fail("Customize names %q, which is not an attribute", path)
		}
	}
	for _, r := range b.hook.rules {
		// With By, the user has no choice of what to set.
		if b.by == nil {
			b.bind(root, r)
		}
	}
}

func (b *builder) bind(root *shape, r rule) {
	if len(r.paths) < 2 {
		b.fail("a rule between attributes needs at least two, but has %q", r.paths)
		return
	}
	bound := boundRule{rule: r}
	var owner *shape
	for _, path := range r.paths {
		parent, a := root.find(path)
		switch {
		case a == nil:
			b.fail("Customize names %q, which is not an attribute", path)
			return
		case owner != nil && parent != owner:
			b.fail("a rule joins %q and %q, which are not siblings", r.paths[0], path)
			return
		}
		owner, bound.attributes = parent, append(bound.attributes, a)
	}
	owner.rules = append(owner.rules, bound)
}

// find returns the attribute at a path without indexes, and the object that has it.
func (s *shape) find(path string) (*shape, *attribute) {
	name, rest, deeper := strings.Cut(path, ".")
	a := s.attribute(name)
	if a != nil && deeper {
		return a.leaf().find(rest)
	}
	return s, a
}
