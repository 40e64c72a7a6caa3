#[inline(never)]
fn multiply(c: &mut [f64], a: &[f64], b: &[f64], n: usize) {
    for row in 0..n {
        for column in 0..n {
            let mut sum = 0.0;
            for k in 0..n {
                sum += a[row * n + k] * b[k * n + column];
            }
            c[row * n + column] = sum;
        }
    }
}

// The arguments are the size, and how many elements the last array lacks.
fn main() {
    let number = |at| std::env::args().nth(at).unwrap().parse::<usize>().unwrap();
    let n = number(1);
    let a: Vec<f64> = (0..n * n).map(|i| 1.0 / (1 + i % 97) as f64).collect();
    let mut c = vec![0.0; n * n];
    multiply(&mut c, &a, &a[number(2)..], n);
    println!("{c:?}");
}
