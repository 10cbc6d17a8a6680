package projection

import "testing"

func TestIsEquivalent_AcceptsOnlyNearDuplicates(t *testing.T) {
	for _, test := range []struct {
		a, b string
		same bool
	}{
		{"We decided to use Redis because it is already deployed.", "we decided to use redis, because it's already deployed", true},
		{"From now on always use TypeScript", "From now on, please always use TypeScript here!", true},
		{"今后请始终使用 TypeScript 编写新文件", "今后始终使用 TypeScript 编写新文件。", true},
		{"From now on always use pnpm for every script in this repository", "From now on always use yarn for every script in this repository", false},
		{"From now on run the linter before each commit", "From now on don't run the linter before each commit", false},
		{"We chose Redis over Memcached for the cache", "We chose Memcached over Redis for the cache", false},
		{"The API allows 10 calls a second", "The API allows 100 calls a second", false},
		{"Always write it in C", "Always write it in C++", false},
		{"以后要提交生成的文件", "以后不要提交生成的文件", false},
	} {
		if actual := extractWords(test.a).isEquivalent(extractWords(test.b)); actual != test.same {
			t.Errorf("%q and %q: actual %t", test.a, test.b, actual)
		}
	}
}
