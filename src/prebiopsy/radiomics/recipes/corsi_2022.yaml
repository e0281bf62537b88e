version: 1
name: corsi_2022
description: >-
  T2 and ADC, corrected by N4 and divided by the mean of a peripheral-zone reference region:
  958 features, and the mean ADC in the largest circle inside the lesion.
source: Corsi A, et al. J Clin Med 2022;11(21):6304, sections 2.4 and 2.6.
images:
  t2:
    # The paper names N4 and gives no settings. 3D Slicer's default is mask: otsu. Remove the line for no N4.
    bias_correction: {mask: positive, grid_mm: 2.0, iterations: [50, 40, 30], tolerance: 0.0001}
    parameters:  # in the layout of a PyRadiomics parameter file
      setting:
        normalize: true
        normalizeMethod: referenceMean
        resampledPixelSpacing: [0.4, 0.4, 3.0]
        interpolator: sitkBSpline
        tieRule: index
        binCount: 32
      imageType:
        Original: {}
        Wavelet: {wavelet: coif1, waveletBands: [LLL, LLH, HHL, HHH], binCount: 8}
  adc:
    bias_correction: {mask: positive, grid_mm: 2.0, iterations: [50, 40, 30], tolerance: 0.0001}
    mean_in_circle: true  # the column mean_adc, from the map before correction and normalisation
    parameters:
      setting:
        normalize: true
        normalizeMethod: referenceMean
        resampledPixelSpacing: [0.8, 0.8, 3.0]
        interpolator: sitkBSpline
        tieRule: index
        binCount: 32
      imageType:
        Original: {}
        Wavelet: {wavelet: coif1, waveletBands: [LLL, LLH, HHL, HHH], binCount: 16}
