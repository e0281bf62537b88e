"""Values and best times from one radiomics tool. It runs in that tool's own environment.

    python run_radiomics.py TOOL < cases.json > results.json

A case is {"image", "mask", "params", "repeats", "as_float64"}, and every non-zero mask voxel is the region.
Reading files and parameters is outside the timing, and so is a first run that warms caches.
"""

import contextlib
import json
import sys
import time
import warnings
from itertools import product

import SimpleITK as sitk


def prebiopsy(image, mask, params):
    from prebiopsy.radiomics import load_parameters, measure

    parameters = load_parameters(params)
    return lambda: measure(image, mask, parameters).features


def pyradiomics(image, mask, params):
    import radiomics
    from radiomics.featureextractor import RadiomicsFeatureExtractor

    radiomics.setVerbosity(50)
    extractor = RadiomicsFeatureExtractor(params)
    return lambda: extractor.execute(image, mask)


def flash(image, mask, params):
    from flash_radiomics import RadiomicsFeatureExtractor

    extractor = RadiomicsFeatureExtractor(params, backend="cpu")
    return lambda: extractor.execute(image, mask)


def pictologics(image, mask, params):
    """The same families on the same derived images. It covers what the Corsi files set, and no more."""
    import numpy as np
    from pictologics import RadiomicsPipeline
    from pictologics.loader import Image

    def converted(volume):
        voxels = np.ascontiguousarray(sitk.GetArrayFromImage(volume).T)
        return Image(voxels, volume.GetSpacing(), volume.GetOrigin(), np.reshape(volume.GetDirection(), (3, 3)))

    def step(name, **settings):
        return {"step": name, "params": settings}

    def counting(bins, *more_families):
        families = ["intensity", "histogram", "glcm", "glrlm", "glszm", "ngldm", "ngtdm", *more_families]
        return [step("discretise", method="FBN", n_bins=bins), step("extract_features", families=families)]

    setting = params["setting"]
    resample = step("resample", new_spacing=tuple(setting["resampledPixelSpacing"]), interpolation="cubic")
    configurations = {"original": [resample, *counting(setting["binCount"], "morphology")]}
    for band in map("".join, product("LH", repeat=3)):
        wavelet = step("filter", type="wavelet", wavelet="coif1", decomposition=band, boundary="periodic")
        configurations[band] = [resample, wavelet, *counting(params["imageType"]["Wavelet"]["binCount"])]
    pipeline = RadiomicsPipeline()
    for name, steps in configurations.items():
        pipeline.add_config(name, steps)
    volumes = converted(image), converted(mask)

    def extract():
        results = pipeline.run(*volumes, config_names=list(configurations))
        return {f"{name}_{key}": value for name, series in results.items() for key, value in series.items()}

    return extract


def run(tool, case):
    image = sitk.ReadImage(case["image"], sitk.sitkFloat64 if case["as_float64"] else sitk.sitkUnknown)
    mask = sitk.ReadImage(case["mask"]) != 0
    if tool is pictologics:  # it needs one grid; this is left out of its time
        mask = sitk.Resample(mask, image, sitk.Transform(), sitk.sitkNearestNeighbor)
    extract = tool(image, mask, case["params"])
    values = extract()
    seconds = []
    for _ in range(case["repeats"]):
        start = time.perf_counter()
        extract()
        seconds.append(time.perf_counter() - start)
    features = {name: float(value) for name, value in values.items() if not name.startswith("diagnostics")}
    return {"seconds": min(seconds, default=None), "features": features}


def main():
    tool = {tool.__name__: tool for tool in (prebiopsy, pyradiomics, flash, pictologics)}[sys.argv[1]]
    warnings.simplefilter("ignore")
    results = []
    with contextlib.redirect_stdout(sys.stderr):
        for case in json.load(sys.stdin):
            try:
                results.append(run(tool, case))
            except Exception as error:  # a refusal is a result, which the caller compares or reports
                results.append({"error": f"{type(error).__name__}: {error}"})
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main()
