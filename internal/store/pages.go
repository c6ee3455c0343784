package store

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"math"
	"os"
)

// bbolt trusts its file. It follows offsets through mapped memory, also in its own Check, so a bad page
// makes it fault, loop or allocate without bound. pageFile reads version 2 of the layout with bounds instead.
type pageFile struct {
	file     io.ReaderAt
	pageSize uint64
	// claimed marks the pages that were met, of those that the file is said to have.
	claimed []bool
}

const (
	boltMagic   = 0xED0CDAED
	boltVersion = 2
	// headerBytes is the size of a page's header, of each element's, and of a bucket's.
	headerBytes = 16

	branchPage   = 0x01
	leafPage     = 0x02
	freelistPage = 0x10
	bucketEntry  = 0x01
)

var native = binary.NativeEndian

// metaPage is either of the first two pages.
type metaPage struct {
	_                                      [headerBytes]byte
	Magic, Version, PageSize, _            uint32
	Root, _, Freelist, Pages, Tx, Checksum uint64
}

// checkPages returns what is wrong with the structure of a database file.
func checkPages(file io.ReaderAt, size int64) error {
	meta, found := newestMeta(file)
	if !found {
		return errors.New("it does not begin as a database does")
	}
	pageSize := uint64(meta.PageSize)
	if meta.Pages > uint64(size)/pageSize {
		return fmt.Errorf("it was cut short, to %d of %d bytes", size, meta.Pages*pageSize)
	}
	f := pageFile{file: file, pageSize: pageSize, claimed: make([]bool, meta.Pages)}
	if err := f.checkTree(meta.Root); err != nil || meta.Freelist == math.MaxUint64 {
		return err
	}
	return f.checkFreelist(meta.Freelist)
}

// newestMeta chooses as bbolt does. One of the two may be torn by a power cut.
func newestMeta(file io.ReaderAt) (metaPage, bool) {
	first, firstValid := readMeta(file, 0)
	offset := int64(os.Getpagesize())
	if firstValid {
		offset = int64(first.PageSize)
	}
	if second, valid := readMeta(file, offset); valid && (!firstValid || second.Tx > first.Tx) {
		return second, true
	}
	return first, firstValid
}

func readMeta(file io.ReaderAt, offset int64) (meta metaPage, valid bool) {
	raw := make([]byte, binary.Size(meta))
	if _, err := file.ReadAt(raw, offset); err != nil {
		return meta, false
	}
	_, err := binary.Decode(raw, native, &meta)
	sum := fnv.New64a()
	sum.Write(raw[headerBytes : len(raw)-8])
	return meta, err == nil && meta.Magic == boltMagic && meta.Version == boltVersion && meta.Checksum == sum.Sum64() && int(meta.PageSize) >= len(raw)
}

func badPage(id uint64) error { return fmt.Errorf("page %d is not what it should be", id) }

// claim fails for a page that is outside the file, or has a use already.
func (f *pageFile) claim(id uint64) bool {
	if id < 2 || id >= uint64(len(f.claimed)) || f.claimed[id] {
		return false
	}
	f.claimed[id] = true
	return true
}

// read claims and returns a page, with those that it overflows into.
func (f *pageFile) read(id uint64) ([]byte, error) {
	if !f.claim(id) {
		return nil, badPage(id)
	}
	page := make([]byte, f.pageSize)
	if _, err := f.file.ReadAt(page, int64(id*f.pageSize)); err != nil {
		return nil, err
	}
	if native.Uint64(page) != id {
		return nil, badPage(id)
	}
	overflow := uint64(native.Uint32(page[12:]))
	for i := range overflow {
		if !f.claim(id + 1 + i) {
			return nil, badPage(id)
		}
	}
	page = append(page, make([]byte, overflow*f.pageSize)...)
	_, err := f.file.ReadAt(page[f.pageSize:], int64((id+1)*f.pageSize))
	return page, err
}

func kindAndCount(page []byte) (uint16, uint64) {
	return native.Uint16(page[8:]), uint64(native.Uint16(page[10:]))
}

func (f *pageFile) checkTree(id uint64) error {
	page, err := f.read(id)
	if err != nil {
		return err
	}
	kind, count := kindAndCount(page)
	if kind != branchPage {
		return f.checkLeaf(id, page)
	}
	if count == 0 || (count+1)*headerBytes > uint64(len(page)) {
		return badPage(id)
	}
	for i := range count {
		element := page[(i+1)*headerBytes:]
		start, keySize := uint64(native.Uint32(element)), uint64(native.Uint32(element[4:]))
		if keySize == 0 || start+keySize > uint64(len(element)) {
			return badPage(id)
		}
		if err := f.checkTree(native.Uint64(element[8:])); err != nil {
			return err
		}
	}
	return nil
}

// checkLeaf also takes the page of a small bucket, which lies inside a value of page id.
func (f *pageFile) checkLeaf(id uint64, page []byte) error {
	if len(page) < headerBytes {
		return badPage(id)
	}
	kind, count := kindAndCount(page)
	if kind != leafPage || (count+1)*headerBytes > uint64(len(page)) {
		return badPage(id)
	}
	for i := range count {
		element := page[(i+1)*headerBytes:]
		start, keySize, valueSize := uint64(native.Uint32(element[4:])), uint64(native.Uint32(element[8:])), uint64(native.Uint32(element[12:]))
		if keySize == 0 || start+keySize+valueSize > uint64(len(element)) {
			return badPage(id)
		}
		if native.Uint32(element)&bucketEntry == 0 {
			continue
		}
		if err := f.checkBucket(id, element[start+keySize:][:valueSize]); err != nil {
			return err
		}
	}
	return nil
}

func (f *pageFile) checkBucket(id uint64, value []byte) error {
	if len(value) < headerBytes {
		return badPage(id)
	}
	if root := native.Uint64(value); root != 0 {
		return f.checkTree(root)
	}
	return f.checkLeaf(id, value[headerBytes:])
}

// checkFreelist comes last. A page that is both free and in use would be overwritten, and one that is neither holds lost records.
func (f *pageFile) checkFreelist(id uint64) error {
	page, err := f.read(id)
	if err != nil {
		return err
	}
	kind, count := kindAndCount(page)
	ids := page[headerBytes:]
	if count == math.MaxUint16 {
		count, ids = native.Uint64(ids), ids[8:]
	}
	if kind != freelistPage || count > uint64(len(ids)/8) {
		return badPage(id)
	}
	for i := range count {
		if !f.claim(native.Uint64(ids[8*i:])) {
			return badPage(id)
		}
	}
	for lost := 2; lost < len(f.claimed); lost++ {
		if !f.claimed[lost] {
			return fmt.Errorf("nothing leads to page %d", lost)
		}
	}
	return nil
}
