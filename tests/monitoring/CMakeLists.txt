tranche_python_test(monitoring DEPENDS tranche)
