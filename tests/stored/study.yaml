outcome: cspca
include: [psa<15]
predictors: [age, "rcs(psa, 3)", volume, pirads>3, x5]
select: aic
sensitivity: 0.9
repeats: 2
bootstrap: 20
seed: 7
