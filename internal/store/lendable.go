package store

import (
	"maps"
	"sync/atomic"
)

// lendable is a map that snapshots share until it next changes. lend needs the store's read lock, and edit its write lock.
type lendable[K comparable, V any] struct {
	values map[K]V
	lent   atomic.Bool
}

func (l *lendable[K, V]) lend() map[K]V {
	l.lent.Store(true)
	return l.values
}

func (l *lendable[K, V]) edit() map[K]V {
	if l.lent.Swap(false) {
		l.values = maps.Clone(l.values)
	}
	if l.values == nil {
		l.values = map[K]V{}
	}
	return l.values
}
