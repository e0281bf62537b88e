"""The features of grey-level co-occurrence matrices."""

import math
from collections.abc import Collection

import numpy as np

from prebiopsy.arrays import Floats
from prebiopsy.imaging.compiling import kernel
from prebiopsy.radiomics.families.family import Feature, ImageFamily, register
from prebiopsy.radiomics.kernels.discretise import Integers
from prebiopsy.radiomics.kernels.entropy import EPSILON, entropy_term
from prebiopsy.radiomics.kernels.region_image import RegionImage


class Glcm(Feature):
    """p is the share of neighbouring pairs on levels i and j. Its margins px and py have means μ,
    deviations σ, entropies H and mutual information I, in bits. G is the highest level. Values are
    averaged over directions.
    """

    Autocorrelation = "QWB0", "Σ p i j", "g**2"
    ClusterProminence = "AE86", "Σ p (i + j − μx − μy)⁴", "0"
    ClusterShade = "7NFM", "Σ p (i + j − μx − μy)³", "0"
    ClusterTendency = "DG8W", "Σ p (i + j − μx − μy)²", "0"
    Contrast = "ACUI", "Σ p (i − j)²", "0"
    Correlation = "NI2N", "Σ p (i − μx) (j − μy) / (σx σy)", "1"
    DifferenceAverage = "TF7R", "The mean of |i − j|", "0"
    DifferenceEntropy = "NTRS", "The entropy of |i − j|", "0"
    DifferenceVariance = "D3YU", "The variance of |i − j|", "0"
    Id = "IB1Z", "Σ p / (1 + |i − j|)", "1"
    Idm = "WF0Z", "Σ p / (1 + (i − j)²)", "1"
    Idmn = "1QCO", "Σ p / (1 + (i − j)² / G²)", "1"
    Idn = "NDRX", "Σ p / (1 + |i − j| / G)", "1"
    Imc1 = "R8DG", "−I / max(Hx, Hy)", "0"
    Imc2 = "JN9H", "√(1 − exp(−2 I))", "0"
    InverseVariance = "E8JP", "Σ p / (i − j)² over i ≠ j", "0"
    JointAverage = "60VM", "μx", "g"
    JointEnergy = "8ZQL", "Σ p²", "1"
    JointEntropy = "TU9B", "−Σ p log₂ p", "0"
    MCC = None, "The second largest singular value of p(i, j) / √(px(i) py(j))", "1"
    MaximumProbability = "GYBY", "The highest p", "1"
    SumAverage = "ZGXS", "The mean of i + j", "2 * g"
    SumEntropy = "P6QZ", "The entropy of i + j", "0"
    SumSquares = "UR99", "σx²", "0"


def _compute(image: RegionImage, wanted: Collection[Feature]) -> Floats:
    return cooccurrence_features(
        image.texture.pairs(),
        image.levels.grey,
        symmetric=image.settings.symmetrical_glcm,
        with_mcc=Glcm.MCC in wanted,
        pyradiomics_rounding=image.region_settings.tie_rule == "pyradiomics",
    )


def cooccurrence_features(
    matrices: Floats, grey: Integers, *, symmetric: bool, with_mcc: bool, pyradiomics_rounding: bool
) -> Floats:
    """Compute the `Glcm` features, averaged over matrices[direction, i, j], which are normalised in place.

    `pyradiomics_rounding` follows PyRadiomics where rounding overrules a definition. If i and j are independent,
    Imc2 and MCC are the root of 0, and it drops the direction when that 0 comes out negative. If only one of
    them varies, Correlation is 1, and it gives 0 when the other's mean is off in its last digit.

    >>> counts, grey = np.array([[[2.0, 1], [1, 0]]]), np.array([1, 3])
    >>> values = cooccurrence_features(counts, grey, symmetric=True, with_mcc=True, pyradiomics_rounding=False)
    >>> values[[Glcm.Contrast, Glcm.JointAverage, Glcm.MCC.value]].round(4).tolist()
    [2.0, 1.5, 0.3333]
    """
    result, scaled = np.zeros(len(Glcm)), np.empty(matrices.shape)
    _summarise(matrices, grey, pyradiomics_rounding, scaled, result)
    if len(grey) == 1:
        result[Glcm.MCC.value] = 1
    elif with_mcc:
        if symmetric:
            by_direction = np.sort(np.abs(np.linalg.eigvalsh(scaled)))[:, -2].tolist()
        else:
            by_direction = np.linalg.svd(scaled, compute_uv=False)[:, 1].tolist()
        if pyradiomics_rounding and min(by_direction) < 1e-7:
            by_direction = [
                mcc for mcc, p in zip(by_direction, matrices, strict=True) if mcc >= 1e-7 or _mcc_is_real(p)
            ]
        result[Glcm.MCC.value] = sum(by_direction) / max(len(by_direction), 1)
    return result


def _mcc_is_real(p: Floats) -> bool:
    """Whether MCC's eigenvalue is 0 or more when it is computed as the definition writes it."""
    px, py = p.sum(axis=1), p.sum(axis=0)
    q = np.zeros(p.shape)
    for k in py.nonzero()[0]:
        q += p[:, k, None] * p[:, k] / (px[:, None] * py[k] + EPSILON)
    eigenvalues = np.sort(np.linalg.eigvals(q))
    return bool(np.iscomplexobj(eigenvalues) or eigenvalues[-2] >= 0)


@kernel
def _summarise(matrices: Floats, grey: Integers, pyradiomics_rounding: bool, scaled: Floats, out: Floats) -> None:
    """Compute every feature but MCC, for which `scaled` is filled with p(i, j) / √(px(i) py(j))."""
    size, highest = len(grey), grey[len(grey) - 1]
    imc2_directions = 0
    for direction in range(len(matrices)):
        p = matrices[direction]
        px, py = np.zeros(size), np.zeros(size)
        by_difference, by_sum = np.zeros(highest), np.zeros(2 * highest + 1)
        total = 0.0
        for i in range(size):
            for j in range(size):
                total += p[i, j]
        joint_entropy = energy = largest = autocorrelation = 0.0
        for i in range(size):
            for j in range(size):
                if p[i, j] > 0:
                    share = p[i, j] = p[i, j] / total
                    px[i] += share
                    py[j] += share
                    by_difference[np.uint64(abs(grey[i] - grey[j]))] += share
                    by_sum[np.uint64(grey[i] + grey[j])] += share
                    joint_entropy += entropy_term(share)
                    energy += share * share
                    autocorrelation += share * (grey[i] * grey[j])
                    largest = share if share > largest else largest
        out[Glcm.JointEntropy.value] += joint_entropy
        out[Glcm.JointEnergy.value] += energy
        out[Glcm.MaximumProbability.value] += largest
        out[Glcm.Autocorrelation.value] += autocorrelation

        mean_x, variance_x, entropy_x = _marginal_statistics(px, grey)
        mean_y, variance_y, entropy_y = _marginal_statistics(py, grey)
        out[Glcm.JointAverage.value] += mean_x
        out[Glcm.SumSquares.value] += variance_x
        _add_difference_features(by_difference, out)
        sum_variance = _add_sum_features(by_sum, mean_x + mean_y, out)
        covariance = (sum_variance - variance_x - variance_y) / 2
        if variance_x * variance_y:
            out[Glcm.Correlation.value] += covariance / math.sqrt(variance_x * variance_y)
        else:
            rounded_x = rounded_y = 0.0
            for i in range(size):
                for j in range(size):
                    rounded_x += grey[i] * p[i, j]
                    rounded_y += grey[j] * p[i, j]
            seen_as_flat = (not variance_x and rounded_x % 1 == 0) or (not variance_y and rounded_y % 1 == 0)
            out[Glcm.Correlation.value] += seen_as_flat or not pyradiomics_rounding

        information = entropy_x + entropy_y - joint_entropy
        if variance_x or variance_y:
            out[Glcm.Imc1.value] -= information / (entropy_x if entropy_x > entropy_y else entropy_y)
        if information < 1e-10 and not pyradiomics_rounding:
            information = 0.0
        elif information < 1e-10:
            independent_entropy = 0.0
            for i in range(size):
                for j in range(size):
                    independent_entropy += entropy_term(px[i] * py[j])
            information = independent_entropy - joint_entropy
        square = 1 - math.exp(-2 * information)
        if square >= 0:
            out[Glcm.Imc2.value] += math.sqrt(square)
            imc2_directions += 1

        for i in range(size):
            for j in range(size):
                scaled[direction, i, j] = p[i, j] / math.sqrt(px[i] * py[j] + EPSILON)
    imc2 = out[Glcm.Imc2.value] / imc2_directions if imc2_directions else 0.0
    for feature in range(len(out)):
        out[feature] /= len(matrices)
    out[Glcm.Imc2.value] = imc2


@kernel
def _marginal_statistics(shares: Floats, grey: Integers) -> tuple[float, float, float]:
    """Return a marginal's mean, variance and entropy. The variance of a single level is exactly 0."""
    mean = variance = entropy = 0.0
    present = 0
    for i in range(len(grey)):
        if shares[i] > 0:
            present += 1
            mean += shares[i] * grey[i]
            entropy += entropy_term(shares[i])
    for i in range(len(grey)):
        variance += shares[i] * (grey[i] - mean) * (grey[i] - mean)
    return mean, variance if present > 1 else 0.0, entropy


@kernel
def _add_difference_features(shares: Floats, out: Floats) -> None:
    """Add the features of the distribution of |i − j| to `out`."""
    highest = len(shares)
    mean = 0.0
    for k in range(highest):
        mean += shares[k] * k
    out[Glcm.DifferenceAverage.value] += mean
    for k in range(highest):
        share = shares[k]
        if share > 0:
            out[Glcm.Contrast.value] += share * k * k
            out[Glcm.DifferenceVariance.value] += share * (k - mean) * (k - mean)
            out[Glcm.DifferenceEntropy.value] += entropy_term(share)
            out[Glcm.Id.value] += share / (1 + k)
            out[Glcm.Idm.value] += share / (1 + k * k)
            out[Glcm.Idn.value] += share * highest / (highest + k)
            out[Glcm.Idmn.value] += share * highest * highest / (highest * highest + k * k)
            out[Glcm.InverseVariance.value] += share / (k * k) if k else 0.0


@kernel
def _add_sum_features(shares: Floats, mean: float, out: Floats) -> float:
    """Add the features of the distribution of i + j to `out`, and return its variance."""
    variance = 0.0
    for k in range(len(shares)):
        share = shares[k]
        if share > 0:
            d = k - mean
            variance += share * d * d
            out[Glcm.ClusterShade.value] += share * d * d * d
            out[Glcm.ClusterProminence.value] += share * d * d * d * d
            out[Glcm.SumEntropy.value] += entropy_term(share)
    out[Glcm.SumAverage.value] += mean
    out[Glcm.ClusterTendency.value] += variance
    return variance


_RETIRED = {
    "Dissimilarity": "DifferenceAverage, which is equal",
    "Homogeneity1": "Id, which is equal",
    "Homogeneity2": "Idm, which is equal",
    "SumVariance": "ClusterTendency, which is equal",
}


register(ImageFamily(name="glcm", features=Glcm, by_default=24, compute=_compute, retired=_RETIRED))
