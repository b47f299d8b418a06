"""The ops, one file a family. Each keeps a public function, its type rule and its lowering together."""
