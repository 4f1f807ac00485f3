package loose

// Sum is a checksum for detecting changes. Digests made from it are stored, so the
// algorithm must not change. Unlike hash/maphash it is the same in every process, and
// unlike a hash.Hash it does not allocate for each value. Add sums where order does not
// matter, and use Then where it does.
type Sum uint64

// MaxDepth is the nesting beyond which a value is summed as plain bytes.
const MaxDepth = 100

// SumOf returns the sum of data (FNV-1a).
func SumOf(data []byte) Sum {
	sum := Sum(14695981039346656037)
	for _, b := range data {
		sum = (sum ^ Sum(b)) * 1099511628211
	}
	return sum
}

// Then returns the sum of s followed by next, well mixed (SplitMix64).
func (s Sum) Then(next Sum) Sum {
	s = s*0x9e3779b97f4a7c15 + next + 1
	s = (s ^ s>>30) * 0xbf58476d1ce4e5b9
	s = (s ^ s>>27) * 0x94d049bb133111eb
	return s ^ s>>31
}

// Sum returns a sum that ignores white space, the order of an object's members
// and members that are null. It is zero for a value that is Empty.
func (v Value) Sum() Sum {
	if v.Empty() {
		return 0
	}
	total, _ := sum(v, MaxDepth)
	return total
}

var sumOfNull = SumOf([]byte("null"))

// sum sums the first value in data, in one pass, and returns what follows it.
func sum(data []byte, depth int) (Sum, []byte) {
	first, rest := nextToken(data)
	if first == nil || depthChange(first) <= 0 {
		return SumOf(first), rest
	}
	if depth == 0 {
		whole, rest := nextValue(data)
		return SumOf(whole), rest
	}
	total := SumOf(first)
	for {
		next, after := nextToken(rest)
		if isEnd(next) {
			return total, after
		}
		var item Sum
		if first[0] == '[' {
			item, rest = sum(rest, depth-1)
			total = total.Then(item)
		} else if item, rest = sum(after, depth-1); item != sumOfNull {
			total += SumOf(next).Then(item)
		}
	}
}
