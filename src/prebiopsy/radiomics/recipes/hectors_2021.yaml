version: 1
name: hectors_2021
description: The 20 T2 features of Hectors et al., on 0.5 mm voxels with 64 bins.
source: As reproduced by Corsi A, et al. J Clin Med 2022;11(21):6304, section 2.5.1 and Table 4.
images:
  t2:
    parameters:  # in the layout of a PyRadiomics parameter file
      setting:
        resampledPixelSpacing: [0.5, 0.5, 0.5]
        interpolator: sitkBSpline
        tieRule: index
        # Voxels more than 3 standard deviations from the lesion's mean are dropped, not clipped.
        resegmentMode: sigma
        resegmentRange: [-3, 3]
        binCount: 64
      imageType:
        Original: {}
features:
  - T2-original_shape_Elongation
  - T2-original_shape_Flatness
  - T2-original_firstorder_10Percentile
  - T2-original_firstorder_InterquartileRange
  - T2-original_firstorder_Mean
  - T2-original_firstorder_Median
  - T2-original_firstorder_RootMeanSquared
  - T2-original_glcm_Autocorrelation
  - T2-original_glcm_DifferenceEntropy
  - T2-original_glcm_InverseVariance
  - T2-original_glcm_JointAverage
  - T2-original_glcm_JointEnergy
  - T2-original_gldm_LargeDependenceLowGrayLevelEmphasis
  - T2-original_glrlm_LongRunEmphasis
  - T2-original_glrlm_LongRunHighGrayLevelEmphasis
  - T2-original_glszm_GrayLevelVariance
  - T2-original_glszm_SizeZoneNonUniformity
  - T2-original_glszm_SmallAreaEmphasis
  - T2-original_ngtdm_Complexity
  - T2-original_ngtdm_Strength
