tranche_library(document PUBLIC base PRIVATE system::rapidjson system::yaml)
