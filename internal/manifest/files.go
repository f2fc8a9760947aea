// Package manifest reads Kubernetes objects from files, folders and streams as kubectl does, and
// keeps the line at which each begins.
package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/cli-runtime/pkg/resource"
)

const (
	// Stdin is the path that stands for standard input.
	Stdin = "-"
	// maxSize is the most that one file or stream may hold.
	maxSize = 128 << 20
)

// Read returns the objects under the paths, in order. It reads on after an error, and reports them all.
// blank hears of each file with nothing in it, which is what a failed render leaves.
func Read(paths []string, stdin io.Reader, blank func(file string)) ([]Object, error) {
	r := &reader{blank: blank, seen: sets.New[string]()}
	for _, path := range paths {
		if path == Stdin {
			r.stream("<stdin>", stdin, false)
		} else {
			r.path(path, false)
		}
	}
	return r.objects, errors.Join(r.errs...)
}

type reader struct {
	objects []Object
	errs    []error
	blank   func(file string)
	// seen holds real paths, so that overlapping arguments and looping links read each file once.
	seen sets.Set[string]
}

// path reads a file or a folder. found means that it was come across in a folder, and not named.
func (r *reader) path(path string, found bool) {
	wanted := !found || slices.Contains(resource.FileExtensions, strings.ToLower(filepath.Ext(path)))
	info, err := os.Stat(path)
	switch {
	case err != nil && wanted:
		r.errs = append(r.errs, err)
	case err != nil:
	case info.IsDir() && r.isNew(path):
		r.folder(path)
	case !info.IsDir() && wanted && (!found || info.Mode().Type() != fs.ModeNamedPipe) && r.isNew(path):
		r.file(path, found)
	}
}

func (r *reader) isNew(path string) bool {
	if resolved, err := filepath.EvalSymlinks(path); err == nil { // a pipe has no real path
		path, _ = filepath.Abs(resolved)
	}
	defer r.seen.Insert(path)
	return !r.seen.Has(path)
}

func (r *reader) folder(path string) {
	entries, err := os.ReadDir(path)
	if err != nil {
		r.errs = append(r.errs, err)
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			r.path(filepath.Join(path, entry.Name()), true)
		}
	}
}

func (r *reader) file(path string, found bool) {
	file, err := os.Open(path)
	if err != nil {
		r.errs = append(r.errs, err)
		return
	}
	defer file.Close()
	r.stream(path, file, found)
}

// lineEnds also drops the byte order marks that `cat` leaves between files.
var lineEnds = strings.NewReplacer("\r\n\ufeff", "\n", "\n\ufeff", "\n", "\r\n", "\n", "\r", "\n")

func (r *reader) stream(name string, in io.Reader, found bool) {
	text, err := io.ReadAll(io.LimitReader(transform.NewReader(in, unicode.BOMOverride(unicode.UTF8.NewDecoder())), maxSize+1))
	switch {
	case err != nil:
		r.errs = append(r.errs, fmt.Errorf("reading %s: %w", name, err))
	case len(text) > maxSize:
		r.errs = append(r.errs, fmt.Errorf("%s is larger than %d MiB; split it into several files", name, maxSize>>20))
	case len(bytes.TrimSpace(text)) == 0:
		r.blank(name)
	default:
		objects, err := parse(name, lineEnds.Replace(string(text)), found)
		r.objects, r.errs = append(r.objects, objects...), append(r.errs, err)
	}
}
