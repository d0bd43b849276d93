fn main() {
    // The kernels are embedded in the library.
    println!("cargo::rerun-if-changed=kernels");
}
