dist_man1_MANS = \
	man/man1/cmtime.1 \
	man/man1/ibv_asyncwatch.1 \
	man/man1/ibv_devices.1 \
	man/man1/ibv_devinfo.1 \
	man/man1/ibv_rc_pingpong.1 \
	man/man1/ibv_shared_pd.1 \
	man/man1/ibv_xsrq_pingpong.1 \
	man/man1/mckey.1 \
	man/man1/rdma_server.1 \
	man/man1/rping.1 \
	man/man1/rstream.1 \
	man/man1/ucmatose.1 \
	man/man1/udaddy.1 \
	man/man1/verbena.1

dist_man3_MANS = \
	man/man3/htonll.3 \
	man/man3/ib_addr_any.3 \
	man/man3/ibv_advise_mr.3 \
	man/man3/ibv_alloc_dm.3 \
	man/man3/ibv_alloc_mw.3 \
	man/man3/ibv_alloc_pd.3 \
	man/man3/ibv_alloc_shpd.3 \
	man/man3/ibv_alloc_td.3 \
	man/man3/ibv_attach_mcast.3 \
	man/man3/ibv_copy_qp_attr_from_kern.3 \
	man/man3/ibv_create_ah.3 \
	man/man3/ibv_create_comp_channel.3 \
	man/man3/ibv_create_comp_cntr.3 \
	man/man3/ibv_create_counters.3 \
	man/man3/ibv_create_cq.3 \
	man/man3/ibv_create_cq_ex.3 \
	man/man3/ibv_create_flow.3 \
	man/man3/ibv_create_flow_action_esp.3 \
	man/man3/ibv_create_qp.3 \
	man/man3/ibv_create_srq.3 \
	man/man3/ibv_create_wq.3 \
	man/man3/ibv_dontfork_range.3 \
	man/man3/ibv_event_type_str.3 \
	man/man3/ibv_fork_init.3 \
	man/man3/ibv_get_async_event.3 \
	man/man3/ibv_get_device_list.3 \
	man/man3/ibv_import_device.3 \
	man/man3/ibv_modify_qp.3 \
	man/man3/ibv_modify_qp_rate_limit.3 \
	man/man3/ibv_open_device.3 \
	man/man3/ibv_open_qp.3 \
	man/man3/ibv_open_xrc_domain.3 \
	man/man3/ibv_open_xrcd.3 \
	man/man3/ibv_poll_cq.3 \
	man/man3/ibv_post_recv.3 \
	man/man3/ibv_post_send.3 \
	man/man3/ibv_post_srq_ops.3 \
	man/man3/ibv_query_device.3 \
	man/man3/ibv_query_gid.3 \
	man/man3/ibv_query_pkey.3 \
	man/man3/ibv_query_port.3 \
	man/man3/ibv_rate_to_mbps.3 \
	man/man3/ibv_reg_mr.3 \
	man/man3/ibv_reg_mr_ex.3 \
	man/man3/ibv_reg_mr_relaxed.3 \
	man/man3/ibv_rereg_mr.3 \
	man/man3/ibv_resolve_eth_l2_from_gid.3 \
	man/man3/ibv_start_poll.3 \
	man/man3/ibv_wr_start.3 \
	man/man3/mlx4dv_init_obj.3 \
	man/man3/mlx4dv_query_device.3 \
	man/man3/mlx4dv_set_ctrl_seg.3 \
	man/man3/rdma_bind_addr.3 \
	man/man3/rdma_connect.3 \
	man/man3/rdma_create_ep.3 \
	man/man3/rdma_create_event_channel.3 \
	man/man3/rdma_create_id.3 \
	man/man3/rdma_create_qp.3 \
	man/man3/rdma_create_srq.3 \
	man/man3/rdma_get_cm_event.3 \
	man/man3/rdma_get_devices.3 \
	man/man3/rdma_get_local_addr.3 \
	man/man3/rdma_getaddrinfo.3 \
	man/man3/rdma_init_qp_attr.3 \
	man/man3/rdma_join_multicast.3 \
	man/man3/rdma_post_send.3 \
	man/man3/rdma_reg_msgs.3 \
	man/man3/rdma_resolve_addr.3 \
	man/man3/rdma_set_option.3 \
	man/man3/riomap.3 \
	man/man3/rpoll.3 \
	man/man3/rsend.3 \
	man/man3/rsetsockopt.3 \
	man/man3/rsocket.3 \
	man/man3/verbena_why.3 \
	man/man3/verbs_get_ctx.3

dist_man7_MANS = \
	man/man7/rdma_cm.7 \
	man/man7/rsocket.7 \
	man/man7/verbena-device.7 \
	man/man7/verbena-environment.7 \
	man/man7/verbena-extensions.7 \
	man/man7/verbena.7

EXTRA_DIST += man/add-suffix

# Every further name in a page's NAME section is installed as a link to the page.
EXTRA_DIST += man/links.awk

# For each link in section $$section, prints its name and then its page's, a line each.
list_man_links = (cd '$(srcdir)' && $(AWK) -v section=$$section -f man/links.awk \
	$(dist_man1_MANS) $(dist_man3_MANS) $(dist_man7_MANS)) | sed '$(transform)'

INSTALL_HOOKS += install-man-links
install-man-links:
	@for section in 1 3 7; do \
		$(list_man_links) | while read -r name && read -r page; do \
			link='$(DESTDIR)$(mandir)'/man$$section/$$name.$$section; \
			test "$$link" -ef "$${link%/*}/$$page.$$section" || \
				ln -sf $$page.$$section "$$link" || exit; \
		done || exit; \
	done

UNINSTALL_HOOKS += uninstall-man-links
uninstall-man-links:
	@for section in 1 3 7; do \
		$(list_man_links) | while read -r name && read -r page; do \
			rm -f '$(DESTDIR)$(mandir)'/man$$section/$$name.$$section || exit; \
		done || exit; \
	done
