# The reference runs under results/MACHINE/: docs/maintainers.md.
# The folder names the machine: zen5 is shown as "Zen 5", and report/reference.py has their order.
# A further run of a study is STUDY-VARIANT. The peers are installed, Intel's only into .venv.

# Each run's name, and its arguments to `shimbench run` where they are more than that name.
STUDIES ?= speed speed-algorithms speed-ml-dsa speed-wide paired first-use addsub inverse modexp \
	modexp-sizes modexp-states keygen keygen-3.0 constant-time leakage threads tls startup counting
OPENSSL_3_6 = $(UPSTREAM_OPENSSL_DIR)/3.6
RUN_speed = speed --openssl $(OPENSSL_3_6) --bits 1024 2048 3072 4096 --time-limit 300
RUN_speed-algorithms = speed --openssl $(OPENSSL_3_6) --seconds 0.3 --rounds 22 \
	--algorithms rsa dsa ffdh ecdsa ecdh eddsa sm2 kem-algorithms signature-algorithms
# The cases whose intervals are too wide there. ML-DSA's signing needs time, and the others rounds.
RUN_speed-ml-dsa = speed --openssl $(OPENSSL_3_6) --seconds 3.5 --rounds 30 \
	--algorithms ML-DSA-44 ML-DSA-65 ML-DSA-87
RUN_speed-wide = speed --openssl $(OPENSSL_3_6) --seconds 0.3 --rounds 56 \
	--algorithms rsa15360 ecdsab283 $(addprefix SLH-DSA-SHA2-,128s 192s 256s 256f) \
	$(addprefix SLH-DSA-SHAKE-,128f 192s 256f)
RUN_paired = paired --openssl $(OPENSSL_3_6) --bits 1024 2048 4096 --seconds 0.01 --time-limit 70
RUN_first-use = first-use --openssl $(OPENSSL_3_6) --rounds 150 --time-limit 180
RUN_addsub = addsub --time-limit 100
RUN_tls = tls --time-limit 100
RUN_modexp = modexp --openssl $(OPENSSL_3_6) --rounds 60
RUN_modexp-sizes = modexp --openssl $(OPENSSL_3_6) --rounds 60 --operations sign verify \
	--bits 512 768 1024 1536 2560 3584 6144 7680 15360
RUN_modexp-states = modexp --openssl $(OPENSSL_3_6) --rounds 150 --operations sign verify
RUN_keygen = keygen --openssl $(OPENSSL_3_6) --time-limit 360
RUN_keygen-3.0 = keygen --bits 2048 3072 --rsa-only --time-limit 60
RUN_inverse = inverse --time-limit 20
RUN_constant-time = constant-time --time-limit 40
RUN_leakage = leakage --rounds 150 --time-limit 1500
RUN_threads = threads --second-openssl $(OPENSSL_3_6) --time-limit 45

.PHONY: reference

reference:
	$(if $(MACHINE),,$(error name this machine, as in `make reference MACHINE=zen5`))
	@scripts/need-packages.sh $(BENCH_PACKAGES) nginx-light android-libboringssl
	@$(MAKE) --no-print-directory venv all probes upstream-openssl
	$(if $(filter .venv,$(VENV)),.venv/bin/python -m pip install --quiet -e '.[ipp]')
	@$(MAKE) --no-print-directory -j 1 --keep-going $(STUDIES:%=results/$(MACHINE)/%/run.json)

results/$(MACHINE)/%/run.json:
	@rm -rf $(BUILD)/reference/$*
	SHIMBENCH_PROBES=$(BUILD)/probes $(SHIMBENCH) run $(or $(RUN_$*),$*) \
		--out $(BUILD)/reference/$* $(ARGS)
	@install -D -m 644 $(BUILD)/reference/$*/run.json $@
