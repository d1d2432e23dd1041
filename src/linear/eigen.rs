//! Eigenvectors of a small symmetric matrix, by Jacobi's rotations.

const MOST_SWEEPS: usize = 30;

/// Each eigenvalue with its unit vector, largest first. `matrix` is `size` by `size`.
pub fn eigenpairs(mut matrix: Vec<f64>, size: usize) -> Vec<(f64, Vec<f64>)> {
    let unit = |i| (0..size).map(|j| f64::from(i == j)).collect();
    let mut vectors: Vec<Vec<f64>> = (0..size).map(unit).collect();
    let negligible = 1e-10 * (0..size).map(|i| matrix[i * size + i].abs()).sum::<f64>();
    for _ in 0..MOST_SWEEPS {
        let mut is_diagonal = true;
        for (p, q) in (0..size).flat_map(|p| (p + 1..size).map(move |q| (p, q))) {
            if matrix[p * size + q].abs() <= negligible {
                continue;
            }
            is_diagonal = false;
            let gap = (matrix[q * size + q] - matrix[p * size + p]) / (2.0 * matrix[p * size + q]);
            let tangent = gap.signum() / (gap.abs() + (gap * gap + 1.0).sqrt());
            let cosine = 1.0 / (tangent * tangent + 1.0).sqrt();
            let turn = |a: f64, b: f64| (cosine * (a - tangent * b), cosine * (tangent * a + b));
            for k in 0..size {
                let (a, b) = (k * size + p, k * size + q);
                (matrix[a], matrix[b]) = turn(matrix[a], matrix[b]);
                (vectors[p][k], vectors[q][k]) = turn(vectors[p][k], vectors[q][k]);
            }
            for k in 0..size {
                let (a, b) = (p * size + k, q * size + k);
                (matrix[a], matrix[b]) = turn(matrix[a], matrix[b]);
            }
        }
        if is_diagonal {
            break;
        }
    }
    let mut pairs: Vec<_> = (0..size).map(|i| matrix[i * size + i]).zip(vectors).collect();
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_pair_solves_its_equation() {
        let entry = |i: usize, j: usize| ((i * j) as f64 + 0.3 * (i + j) as f64).cos();
        let pairs = eigenpairs((0..81).map(|cell| entry(cell / 9, cell % 9)).collect(), 9);
        assert!(pairs.is_sorted_by(|a, b| a.0 >= b.0));
        for (value, vector) in pairs {
            assert!((vector.iter().map(|x| x * x).sum::<f64>() - 1.0).abs() < 1e-9);
            for i in 0..9 {
                let image: f64 = (0..9).map(|j| entry(i, j) * vector[j]).sum();
                assert!((image - value * vector[i]).abs() < 1e-8);
            }
        }
    }
}
