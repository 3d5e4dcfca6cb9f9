fn main() {
    nilas_isle::Rules::new("Folder<'_>").file("src/fold/terms.isle").file("src/fold/rules.isle").compile();
}
