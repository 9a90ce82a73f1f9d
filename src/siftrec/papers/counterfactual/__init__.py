"""The reproduction of Xiong et al. (CIKM 2021)."""
