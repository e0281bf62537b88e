format_version: 1
id: typed_warsaw
title: Warsaw nomogram, typed in
outcome: gg2_plus
citation: Cancers 2025;17(5):753
threshold: 0.10
inputs: [age, five_ari, psa, prostate_volume, pirads, peripheral_zone]
eligibility:
  - {input: psa, op: "<", value: 10}
  - {input: dre_abnormal, op: "=", value: false}
equation:
  intercept: -7.8332
  terms:
    - {input: age, coefficient: 0.06}
    - {input: five_ari, coefficient: 1.4825}
    - {input: psa, coefficient: 0.4068}
    - {input: prostate_volume, coefficient: -0.0517}
    - {input: pirads, op: ">", value: 3, coefficient: 1.8452}
    - {input: peripheral_zone, coefficient: 1.5614}
