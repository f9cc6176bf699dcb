package program

// curlFlags gives no role to keys and certificates, which curl uses without disclosing them.
const curlFlags = `--abstract-unix-socket= --alt-svc=write --anyauth -a|--append --aws-sigv4= --basic --cacert= --capath= -E|--cert=
	--cert-status --cert-type= --ciphers= --compressed --compressed-ssh -K|--config=code --connect-timeout= --connect-to=
	-C|--continue-at= -b|--cookie= -c|--cookie-jar=write --create-dirs --create-file-mode= --crlf --crlfile= --curves=
	-d|--data=data --data-ascii=data --data-binary=data --data-raw= --data-urlencode= --delegation= --digest -q|--disable
	--disable-eprt --disable-epsv --disallow-username-in-url --dns-interface= --dns-ipv4-addr= --dns-ipv6-addr= --dns-servers=
	--doh-cert-status --doh-insecure --doh-url=url -D|--dump-header=write --egd-file= --engine=code --etag-compare=read
	--etag-save=write --expect100-timeout= -f|--fail --fail-early --fail-with-body --false-start -F|--form= --form-escape
	--form-string= --ftp-account= --ftp-alternative-to-user= --ftp-create-dirs --ftp-method= --ftp-pasv -P|--ftp-port= --ftp-pret
	--ftp-skip-pasv-ip --ftp-ssl-ccc --ftp-ssl-ccc-mode= --ftp-ssl-control -G|--get -g|--globoff --happy-eyeballs-timeout-ms=
	--haproxy-protocol -I|--head -H|--header=data -h|--help=:info --hostpubmd5= --hostpubsha256= --hsts=write --http0.9
	-0|--http1.0 --http1.1 --http2 --http2-prior-knowledge --http3 --http3-only --ignore-content-length -i|--include -k|--insecure
	--interface= -4|--ipv4 -6|--ipv6 --json=data -j|--junk-session-cookies --keepalive-time= --key= --key-type= --krb=
	--libcurl=write --limit-rate= -l|--list-only --local-port= -L|--location --location-trusted --login-options= --mail-auth=
	--mail-from= --mail-rcpt= --mail-rcpt-allowfails -M|--manual --max-filesize= --max-redirs= -m|--max-time= --metalink
	--negotiate -n|--netrc --netrc-file= --netrc-optional --next --no-alpn -N|--no-buffer --no-clobber --no-keepalive --no-npn
	--no-progress-meter --no-sessionid --noproxy= --ntlm --ntlm-wb --oauth2-bearer= -o|--output= --output-dir= -Z|--parallel
	--parallel-immediate --parallel-max= --pass= --path-as-is --pinnedpubkey= --post301 --post302 --post303 --preproxy=
	-#|--progress-bar --proto= --proto-default= --proto-redir= -x|--proxy= --proxy-anyauth --proxy-basic --proxy-cacert=
	--proxy-capath= --proxy-cert= --proxy-cert-type= --proxy-ciphers= --proxy-crlfile= --proxy-digest --proxy-header=data
	--proxy-insecure --proxy-key= --proxy-key-type= --proxy-negotiate --proxy-ntlm --proxy-pass= --proxy-pinnedpubkey=
	--proxy-service-name= --proxy-ssl-allow-beast --proxy-ssl-auto-client-cert --proxy-tls13-ciphers= --proxy-tlsauthtype=
	--proxy-tlspassword= --proxy-tlsuser= --proxy-tlsv1 -U|--proxy-user= --proxy1.0= -p|--proxytunnel --pubkey= -Q|--quote=
	--random-file= -r|--range= --rate= --raw -e|--referer= -J|--remote-header-name -O|--remote-name --remote-name-all
	-R|--remote-time --remove-on-error -X|--request= --request-target= --resolve= --retry= --retry-all-errors --retry-connrefused
	--retry-delay= --retry-max-time= --sasl-authzid= --sasl-ir --service-name= -S|--show-error -s|--silent --socks4= --socks4a=
	--socks5= --socks5-basic --socks5-gssapi --socks5-gssapi-nec --socks5-gssapi-service= --socks5-hostname= -Y|--speed-limit=
	-y|--speed-time= --ssl --ssl-allow-beast --ssl-auto-client-cert --ssl-no-revoke --ssl-reqd --ssl-revoke-best-effort -2|--sslv2
	-3|--sslv3 --stderr=write --styled-output --suppress-connect-headers --tcp-fastopen --tcp-nodelay -t|--telnet-option=
	--tftp-blksize= --tftp-no-options -z|--time-cond= --tls-max= --tls13-ciphers= --tlsauthtype= --tlspassword= --tlsuser=
	-1|--tlsv1 --tlsv1.0 --tlsv1.1 --tlsv1.2 --tlsv1.3 --tr-encoding --trace=write --trace-ascii=write --trace-time --unix-socket=
	-T|--upload-file= --url= --url-query= -B|--use-ascii -u|--user= -A|--user-agent= -v|--verbose -V|--version:info
	-w|--write-out=data --xattr --variable= --ca-native --ip-tos= --ech= --trace-config= --haproxy-clientip= --ipfs-gateway=url
	--skip-existing --follow --out-null`

const wgetFlags = `-V|--version:info -h|--help:info -b|--background -e|--execute= -o|--output-file=write -a|--append-output=write -d|--debug
	-q|--quiet -v|--verbose -nv|--no-verbose --report-speed= -i|--input-file= -F|--force-html -B|--base= --config=code --no-config
	--rejected-log=write -t|--tries= --retry-connrefused --retry-on-http-error= -O|--output-document= -nc|--no-clobber --no-netrc
	-c|--continue --start-pos= --progress= --show-progress -N|--timestamping --no-if-modified-since --no-use-server-timestamps
	-S|--server-response --spider -T|--timeout= --dns-timeout= --connect-timeout= --read-timeout= -w|--wait= --waitretry=
	--random-wait --no-proxy -Q|--quota= --bind-address= --limit-rate= --no-dns-cache --restrict-file-names= --ignore-case
	-4|--inet4-only -6|--inet6-only --prefer-family= --user= --password= --ask-password --use-askpass=code --no-iri
	--local-encoding= --remote-encoding= --unlink --xattr -nd|--no-directories -x|--force-directories -nH|--no-host-directories
	--protocol-directories -P|--directory-prefix= --cut-dirs= --http-user= --http-password= --no-cache --default-page=
	-E|--adjust-extension --ignore-length --header= --compression= --max-redirect= --proxy-user= --proxy-password= --referer=
	--save-headers -U|--user-agent= --no-http-keep-alive --no-cookies --load-cookies= --save-cookies=write --keep-session-cookies
	--post-data= --post-file=read --method= --body-data= --body-file=read --content-disposition --content-on-error
	--auth-no-challenge --secure-protocol= --https-only --no-check-certificate --certificate= --certificate-type= --private-key=
	--private-key-type= --ca-certificate= --ca-directory= --crl-file= --pinnedpubkey= --ciphers= --no-hsts --hsts-file=write
	--ftp-user= --ftp-password= --no-remove-listing --no-glob --no-passive-ftp --preserve-permissions --retr-symlinks
	--ftps-implicit --ftps-resume-ssl --ftps-clear-data-connection --ftps-fallback-to-ftp --warc-file=write --warc-header=
	--warc-max-size= --warc-cdx --warc-dedup= --no-warc-compression --no-warc-digests --no-warc-keep-log --warc-tempdir=
	-r|--recursive -l|--level= --delete-after -k|--convert-links --convert-file-only --backups= -K|--backup-converted -m|--mirror
	-p|--page-requisites --strict-comments -A|--accept= -R|--reject= --accept-regex= --reject-regex= --regex-type= -D|--domains=
	--exclude-domains= --follow-ftp --follow-tags= --ignore-tags= -H|--span-hosts -L|--relative -I|--include-directories=
	--trust-server-names -X|--exclude-directories= -np|--no-parent`

const rsyncFlags = `-v|--verbose --info= --debug= --stderr= -q|--quiet --no-motd -c|--checksum -a|--archive -r|--recursive --no-inc-recursive
	--no-i-r -R|--relative --no-implied-dirs -b|--backup --backup-dir= --suffix= -u|--update --inplace --append --append-verify
	-d|--dirs --old-dirs --old-d --mkpath -l|--links -L|--copy-links --copy-unsafe-links --safe-links --insecure-links
	--confine-root= --munge-links -k|--copy-dirlinks -K|--keep-dirlinks -H|--hard-links -p|--perms -E|--executability --chmod=
	-A|--acls -X|--xattrs -o|--owner -g|--group --devices --copy-devices --write-devices --specials --drop-D -D -t|--times
	-U|--atimes --open-noatime -N|--crtimes -O|--omit-dir-times -J|--omit-link-times --super --fake-super -S|--sparse
	--preallocate -n|--dry-run -W|--whole-file --checksum-choice= -x|--one-file-system -B|--block-size= -e|--rsh= --rsync-path=
	--existing --ignore-non-existing --ignore-existing --remove-source-files --del --delete --delete-before --delete-during
	--delete-delay --delete-after --delete-excluded --ignore-missing-args --delete-missing-args --ignore-errors --force
	--max-delete= --max-size= --min-size= --max-alloc= --partial --partial-dir= --delay-updates -m|--prune-empty-dirs
	--numeric-ids --usermap= --groupmap= --chown= --timeout= --contimeout= -I|--ignore-times --size-only -@|--modify-window=
	-T|--temp-dir= -y|--fuzzy --compare-dest= --copy-dest= --link-dest= -z|--compress --compress-choice= --compress-level=
	--compress-threads= --skip-compress= -C|--cvs-exclude -f|--filter= -F --exclude= --exclude-from=read --include=
	--include-from=read --files-from=read -0|--from0 --old-args -s|--secluded-args --trust-sender --copy-as= --address= --port=
	--sockopts= --blocking-io --outbuf= --stats -8|--8-bit-output -h|--human-readable --progress -P -i|--itemize-changes
	-M|--remote-option= --out-format= --log-file=write --log-file-format= --password-file= --early-input=read --list-only
	--bwlimit= --stop-after= --stop-at= --fsync --write-batch=write --only-write-batch=write --read-batch=read --protocol=
	--iconv= --checksum-seed= -4|--ipv4 -6|--ipv6 -V|--version:info --help:info`
