version: 1
name: stored
description: Every key of a recipe, as the first release reads it.
source: A test fixture.
images:
  t2:
    bias_correction: {}
    parameters:
      setting: {normalize: true, normalizeMethod: referenceMean, resampledPixelSpacing: [0.4, 0.4, 3], tieRule: index, binCount: 32}
      imageType:
        Original: {}
        Wavelet: {waveletBands: [LLL], binCount: 8}
  adc:
    bias_correction: {mask: otsu, grid_mm: 4, iterations: [20, 10], tolerance: 0.001}
    mean_in_circle: true
    parameters:
      setting: {convention: ibsi, resampledPixelSpacing: [1, 1, 1], binWidth: 50}
  dwi:
    b_value: 1500
    parameters:
      setting: {normalize: true, normalizeScale: 100, tieRule: index}
      featureClass: {glrlm: [RunEntropy]}
features:
  - T2-original_firstorder_Mean
  - T2-wavelet-LLL_glcm_InverseVariance
  - ADC-original_firstorder_Kurtosis
  - DWI-original_glrlm_RunEntropy
  - mean_adc
