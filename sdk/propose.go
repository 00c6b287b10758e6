package sdk

import "slices"

// proposal says how a configured value is planned.
type proposal struct {
	// updating makes read-only attributes unknown, unless they are stable.
	updating bool
	// moved says that the prior value is from another place in a list, where the
	// engine will not look for it, so that its spelling cannot be kept.
	moved bool
}

// propose plans a configured value: defaults and computed attributes are filled
// in, and what means the same as before keeps its prior spelling.
func (s *shape) propose(config, prior value, p proposal) value {
	planned := config
	switch {
	case !config.present():
		return config
	case s.kind == kindObject:
		planned = s.object(func(a *attribute) value { return a.proposeAttribute(config.get(a), prior, p) })
	case s.holdsObjects():
		planned = s.proposeElements(config, prior, p)
	}
	if !s.comparedWhole() || p.moved || !prior.present() {
		return planned
	}
	// Updating or not must make no difference here: an engine plans twice, and
	// only the first plan may see unknown arguments.
	unchanged := planned
	if p.updating && s.holdsObjects() {
		unchanged = s.propose(config, prior, proposal{})
	}
	if s.same(unchanged, prior, strict) {
		return prior
	}
	return planned
}

// proposeAttribute takes the object that had the attribute, which is null if it is new.
func (a *attribute) proposeAttribute(config, priorObject value, p proposal) value {
	prior := priorObject.get(a)
	switch {
	case a.writeOnly:
		return value{}
	case !config.isNull() && !a.readOnly():
		return a.propose(config, prior, p)
	case a.fallback.present():
		return a.propose(a.fallback, prior, p)
	case !a.computed:
		return value{}
	case !priorObject.present() || p.updating && a.readOnly() && !a.stable:
		return unknown()
	}
	return prior
}

func (s *shape) proposeElements(config, prior value, p proposal) value {
	fresh := config.mapItems(func(_ int, item value) value { return s.element.propose(item, value{}, p) })
	if len(prior.items) == 0 {
		return fresh
	}
	pairs := s.counterparts(fresh, prior)
	return config.mapItems(func(i int, item value) value {
		// Which element this is cannot be told until its arguments are known.
		if s.kind != kindMap && item.holdsUnknown() {
			return fresh.items[i]
		}
		inner := p
		inner.moved = p.moved || s.kind == kindList && pairs[i] != i
		return s.element.propose(item, prior.item(pairs[i]), inner)
	})
}

// replacing returns the part of v whose change replaces the object.
func (s *shape) replacing(v value) value {
	if !v.present() {
		return v
	}
	if s.kind == kindObject {
		v = s.object(func(a *attribute) value { return a.replacingPart(v.get(a)) })
	} else {
		part := compound(nil)
		for i, item := range v.items {
			if item = s.element.replacing(item); !item.isNull() {
				part.items = append(part.items, item)
				if s.kind == kindMap {
					part.keys = append(part.keys, v.keys[i])
				}
			}
		}
		v = part
	}
	if !slices.ContainsFunc(v.items, func(item value) bool { return !item.isNull() }) {
		return value{}
	}
	return v
}

func (a *attribute) replacingPart(v value) value {
	switch {
	case a.replace:
		return v
	case a.holds(func(inner *attribute) bool { return inner.replace }):
		return a.replacing(v)
	}
	return value{}
}
