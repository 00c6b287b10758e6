package sdk

import (
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// goValue returns a pointer to a new Go value that holds v. What is null or
// unknown is left zero.
func (s *shape) goValue(v value) (reflect.Value, error) {
	p := reflect.New(s.goType)
	if !v.present() {
		return p, nil
	}
	return p, s.decodePresent(v, p.Elem())
}

func (s *shape) decode(v value, into reflect.Value) error {
	if !v.present() {
		return nil
	}
	if s.pointer {
		into.Set(reflect.New(s.goType))
		into = into.Elem()
	}
	return s.decodePresent(v, into)
}

func (s *shape) decodePresent(v value, into reflect.Value) error {
	switch s.kind {
	case kindObject:
		return s.decodeObject(v, into)
	case kindList, kindSet:
		into.Set(reflect.MakeSlice(s.goType, len(v.items), len(v.items)))
		for i, item := range v.items {
			if err := s.element.decode(item, into.Index(i)); err != nil {
				return within(strconv.Itoa(i), err)
			}
		}
	case kindMap:
		into.Set(reflect.MakeMapWithSize(s.goType, len(v.items)))
		for i, item := range v.items {
			element := reflect.New(s.goType.Elem()).Elem()
			if err := s.element.decode(item, element); err != nil {
				return within(v.keys[i], err)
			}
			into.SetMapIndex(reflect.ValueOf(v.keys[i]).Convert(s.goType.Key()), element)
		}
	default:
		return s.decodeScalar(v, into)
	}
	return nil
}

func (s *shape) decodeObject(v value, into reflect.Value) error {
	for _, a := range s.attributes {
		if a.index == nil {
			continue
		}
		if err := a.decode(v.get(a), fieldToSet(into, a.index)); err != nil {
			return within(a.name, err)
		}
	}
	for _, index := range s.forceSend {
		owner := index[:len(index)-1]
		var names []string
		for _, a := range s.attributes {
			if v.get(a).present() && len(a.index) > len(owner) && slices.Equal(a.index[:len(owner)], owner) {
				names = append(names, a.goName)
			}
		}
		fieldToSet(into, index).Set(reflect.ValueOf(names))
	}
	return nil
}

// within puts a step before the path of an error from further down.
func within(step string, err error) error {
	if inner, ok := errors.AsType[*fieldError](err); ok {
		return &fieldError{step + "." + inner.path, inner.err}
	}
	return FieldError(step, err)
}

// encode turns a Go value, or a pointer to one, into a protocol value. With an
// error it still returns all that could be encoded, so that no object is lost.
func (s *shape) encode(from reflect.Value) (v value, first error) {
	if from.Kind() == reflect.Pointer {
		if from.IsNil() {
			return value{}, nil
		}
		from = from.Elem()
	}
	if k := from.Kind(); (k == reflect.Slice || k == reflect.Map) && from.IsNil() {
		return value{}, nil
	}
	part := func(of *shape, step string, from reflect.Value) value {
		item, err := of.encode(from)
		if err != nil && first == nil {
			first = within(step, err)
		}
		return item
	}
	switch s.kind {
	case kindObject:
		v = s.object(func(a *attribute) value {
			if a.index == nil {
				return value{}
			}
			f, err := from.FieldByIndexErr(a.index)
			if err != nil { // an embedded pointer is nil
				return value{}
			}
			return part(a.shape, a.name, f)
		})
	case kindList, kindSet:
		v = compound(make([]value, from.Len()))
		for i := range v.items {
			v.items[i] = part(s.element, strconv.Itoa(i), from.Index(i))
		}
	case kindMap:
		keys := from.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		v = compound(nil)
		for _, key := range keys {
			v.keys = append(v.keys, validText(key.String()))
			v.items = append(v.items, part(s.element, key.String(), from.MapIndex(key)))
		}
	default:
		return s.encodeScalar(from)
	}
	return v, first
}
