# SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only
# The outside programs, each with its cases. See run for the functions and the variables.
# shellcheck shell=bash disable=SC2154

# with_domain_files FUNCTION TITLE...: for programs that leave their XRC domains' files in /tmp.
with_domain_files() {
	local file made=()

	[[ ${VERBENA_TEST_CLIENTS-} == all ]] || return 0
	for file in /tmp/xrc_domain{,_server,_client}; do
		[[ -e $file ]] || made+=("$file")
		[[ ! -e $file || -r $file ]] || { skip "$2" "another user has $file" && return; }
	done
	"$@"
	rm -f "${made[@]}"
}

client_pingpong() {
	local kind size tail="${gid:+-g $gid} -n 100"

	require /usr/bin/ibv_rc_pingpong ibverbs-utils
	for kind in \*rc:60000 uc:60000 srq:60000 ud:1000; do
		size=${kind#*:} kind=${kind%:*}
		local command="/usr/bin/ibv_${kind#\*}_pingpong $tail -s $size"
		pair "$kind" "2 * 80 * $size" 'usec/iter' "$command -c"
		pair "${kind#\*} with events" "2 * 80 * $size" 'usec/iter' "$command -e"
	done
	with_domain_files pair xsrq '100 * 4096' success "/usr/bin/ibv_xsrq_pingpong $tail -s 4096"
}

client_rdmacm() {
	local ping='/usr/bin/rping -C 20 -S 4000 -V' command

	require /usr/bin/rping rdmacm-utils
	row '*rping' '2 * 20 * 4000' 'ping data' "$ping -s" "$ping -cv -a $address"
	row 'rping, own QP' '2 * 20 * 4000' 'ping data' "$ping -qs" "$ping -qcv -a $address"
	cm_pair rdma_client 16 'end 0' rdma_server rdma_client
	cm_pair 'rdma_xclient, RC' 16 'end 0' rdma_xserver rdma_xclient
	cm_pair 'rdma_xclient, XRC' 16 'end 0' 'rdma_xserver -c x' 'rdma_xclient -c x'
	cm_pair ucmatose '2 * 4 * 10 * 500' 'status 0' 'ucmatose -c 4 -C 10 -S 500 -m -t 8'
	cm_pair udaddy '2 * 10 * 500' 'status 0' 'udaddy -C 10 -S 500'
	cm_pair rstream '2 * 50 * 8192' custom 'rstream -S 8192 -I 5 -C 10 -T v'
	cm_pair riostream '2 * 50 * 8192' custom 'riostream -S 8192 -I 5 -C 10'
	cm_pair cmtime 0 connect 'cmtime -c 20' 'cmtime -c 20' stays
	cm_pair udpong '20 * 64' custom "udpong -b $address" 'udpong -S 64 -C 20' stays
	command="stdbuf -oL /usr/bin/mckey -m 239.7.7.7 -b $address -C 10 -S 500"
	row mckey '10 * 500' 'status 0' "$command" "$command -s"
}

# cm_pair TITLE BYTES EXPECTED SERVER [CLIENT [stays]]: for the programs that take -s ADDRESS.
cm_pair() {
	row "$1" "$2" "$3" "/usr/bin/$4" "/usr/bin/${5-$4} -s $address" "${@:6}"
}

# perftest TITLE PROGRAM OPTION...
perftest() {
	local size=2048 option='-s 2048'

	[[ $2 != atomic* ]] || size=8 option=
	pair "$1" "200 * $size" "$size +200 +[0-9.]+" "ib_$2 -F -n 200 $option ${gid:+-x $gid} ${*:3}"
}

client_perftest() {
	local test

	require ib_send_bw perftest
	perftest '*write_bw through rdma_cm' write_bw -R
	for test in {send,write,read,atomic}_{lat,bw}; do
		perftest "$test" "$test"
		with_domain_files perftest "$test, XRC" "$test" -c XRC
	done
	for test in {send,write}_{lat,bw}; do
		perftest "$test, UC" "$test" -c UC
	done
	for test in send_{lat,bw}; do
		perftest "$test, UD" "$test" -c UD
		perftest "$test through rdma_cm" "$test" -R
		perftest "$test with events" "$test" -e
		perftest "$test with an SRQ" "$test" --use-srq
	done
	pair 'read_bw both ways on 4 QPs' '2 * 4 * 200 * 65536' '65536 +[0-9]+ +[0-9.]+' \
		"ib_read_bw -F -n 200 -b -q 4 ${gid:+-x $gid}"
}

client_qperf() {
	local test command="qperf $address -t 1"

	require qperf qperf
	row '*rc_bw' 65536 'bw += ' qperf "$command rc_bw" stays
	for test in {rc,uc,ud}_{lat,bi_bw} {uc,ud}_bw {rc,uc}_rdma_write_{lat,poll_lat,bw} \
		rc_rdma_read_{lat,bw} rc_{compare_swap,fetch_add}_mr \
		ver_rc_{compare_swap,fetch_add}; do
		row "$test" 8 ' = ' qperf "$command $test" stays
	done
	row 'rc_bw through rdma_cm' 65536 'bw += ' qperf "$command -cm1 rc_bw" stays
}

client_fio() {
	local job='fio --name=job --thread --ioengine=rdma --port=7001 --bs=32k --size=2m --iodepth=8'
	local verb

	require fio fio
	for verb in '*send' write read; do
		row "$verb" '2 << 20' 'io=2048KiB' "$job --rw=read" \
			"$job --rw=write --hostname=$address --verb=${verb#\*}"
	done
}

client_dapl() {
	local name quick='*'
	local steps='client SR 8192 server RW 8192 server RR 8192 client SR 64 server SR 64'

	require dapltest dapl2-utils
	export DAT_OVERRIDE=$PWD/dat.conf DAPL_SCM_NETDEV=$interface
	cat >dat.conf <<-END
		rdmacm u2.0 nonthreadsafe default libdaplofa.so.2 dapl.2.0 "$interface 0" ""
		sockets u2.0 nonthreadsafe default libdaploscm.so.2 dapl.2.0 "mlx4_0 1" ""
	END
	for name in rdmacm sockets; do
		dapl_pair "${quick}dtest, $name" '2 * 10 * 8192' PASSED "dtest -P $name -b 8192 -B 10"
		dapl_pair "dtestcm, $name" 0 Connections: "dtestcm -P $name -c 10"
		dapl_pair "dtestx, $name" 256 PASSED "dtestx -P $name"
		row "dapltest, $name" '3 * 30 * 8192' 'Total WQE' "dapltest -T S -D $name" \
			"dapltest -T T -D $name -s $address -i 30 -V $steps" stays
		quick=
	done
}

dapl_pair() {
	row "$@" "$4 -h $address"
}

client_ucx() {
	local test transports command

	require ucx_perftest ucx-utils
	for transports in rc_verbs,ud_verbs ud_verbs; do
		command="UCX_TLS=$transports ucx_perftest -n 200 -w 10"
		for test in tag_lat tag_bw ucp_put_bw ucp_get; do
			[[ $test$transports != tag_bwrc* ]] || test=\*$test
			pair "$test, $transports" '200 * 20000' Final "$command -s 20000 -t ${test#\*}"
		done
		pair "ucp_fadd, $transports" '200 * 8' Final "$command -t ucp_fadd"
	done
}

client_libfabric() {
	local command='fi_pingpong -c -I 20'

	require fi_pingpong libfabric-bin
	pair '*message endpoints' '2 * 20 * 4096' MB/sec "$command -S 4096 -p verbs -e msg"
	pair 'datagram endpoints' '2 * 20 * 512' MB/sec "$command -S 512 -p verbs -e dgram"
	pair 'RxM, eager' '2 * 20 * 4096' MB/sec "$command -S 4096 -p 'verbs;ofi_rxm' -e rdm"
	pair 'RxM, rendezvous' '2 * 20 << 20' MB/sec "$command -S 1048576 -p 'verbs;ofi_rxm' -e rdm"
}

# mpi TITLE RANKS LARGEST OPTION...: the program counts the bytes that it has checked.
mpi() {
	row "$1" found 'verified payload: ([1-9][0-9]*)' '' \
		"mpirun --oversubscribe -n $2 ${*:4} ./mpi_check $3"
}

build_mpi_check() {
	require mpirun openmpi-bin
	[[ $(mpicc --showme:incdirs 2>/dev/null) ]] || skip_all 'libopenmpi-dev is not installed'
	[[ -x mpi_check ]] || mpicc -O2 -Wall -Werror -o mpi_check "$SRC/tests/clients/mpi_check.c"
}

client_openib() {
	local btl='--mca pml ob1 --mca btl openib,self --mca osc rdma,pt2pt --mca btl_openib_allow_ib 1'
	local queues='--mca btl_openib_receive_queues' ranks

	build_mpi_check
	mpi '*3 ranks' 3 1000000 "$btl"
	for ranks in 2 8; do
		mpi "$ranks ranks" $ranks 8000000 "$btl"
		mpi "$ranks ranks, per-peer queues" $ranks 8000000 "$btl $queues P,256,64:P,65536,32"
		mpi "$ranks ranks, shared queues" $ranks 8000000 "$btl $queues S,256,256:S,65536,64"
	done
}

client_mpi_ucx() {
	local pml='--mca pml ucx --mca osc ucx --mca btl self --mca pml_ucx_tls any' ranks

	pml+=' --mca pml_ucx_devices any -x UCX_TLS='
	build_mpi_check
	mpi '*2 ranks' 2 1000000 "${pml}rc_verbs,ud_verbs,self"
	for ranks in 2 8; do
		mpi "$ranks ranks, RC" $ranks 8000000 "${pml}rc_verbs,ud_verbs,self"
		mpi "$ranks ranks, UD" $ranks 8000000 "${pml}ud_verbs,self"
	done
}

client_pyverbs() {
	local suite="$SRC/tests/clients/pyverbs --dev mlx4_0"

	[[ -e /usr/share/doc/rdma-core/tests/run_tests.py ]] ||
		skip_all "python3-pyverbs is not installed with its documents"
	row '*RC traffic' 1024 $'\nOK$' '' "$suite -k test_qp_ex_rc_send_imm"
	row 'vendor-neutral suite' '1 << 20' $'\nOK' '' "$suite"
}
