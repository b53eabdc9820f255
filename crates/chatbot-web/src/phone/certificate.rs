//! The certificate of the phone's address. It is signed by an authority whose key is then thrown away, so
//! a phone that trusts that authority trusts this one address and nothing else.

use crate::error::Error;
use base64::{Engine, prelude::BASE64_STANDARD};
use chatbot_env::{files, net};
use jiff::{ToSpan, civil::Date};
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose, date_time_ymd,
};
use rustls::{ServerConfig, pki_types::PrivatePkcs8KeyDer};
use serde::{Deserialize, Serialize};
use session_core::text::hex;
use sha2::{Digest, Sha256};
use std::{net::IpAddr, path::Path};

const FILE_BYTES: usize = 16 * 1_024;
/// iOS refuses one that lasts longer than 825 days.
const LIFETIME_DAYS: i32 = 800;
const RENEWAL_DAYS: i32 = 30;

/// Its parts are DER in base64.
#[derive(Serialize, Deserialize)]
pub(super) struct Certificate {
    address: IpAddr,
    expires: Date,
    authority: String,
    own: String,
    key: String,
}

impl Certificate {
    /// The one that is kept in `home`, so that a phone need accept it only once. A new address gets a new one.
    pub fn kept_in(home: &Path, address: IpAddr) -> Result<Self, Error> {
        let path = home.join("state").join("phone-certificate.json");
        let today = chatbot_engine::time::local(jiff::Timestamp::now()).date();
        let saved = files::read_text(&path, FILE_BYTES).map_err(unusable)?.unwrap_or_default();
        if let Ok(saved) = serde_json::from_str::<Self>(&saved)
            && saved.address == address
            && saved.expires > today.saturating_add(RENEWAL_DAYS.days())
            && saved.server_config().is_ok()
        {
            return Ok(saved);
        }

        let new = Self::new(address, today).map_err(unusable)?;
        files::replace(&path, serde_json::json!(new).to_string().as_bytes()).map_err(unusable)?;
        Ok(new)
    }

    fn new(address: IpAddr, today: Date) -> Result<Self, rcgen::Error> {
        let expires = today.saturating_add(LIFETIME_DAYS.days());
        let named = |name: String, addresses: Vec<String>| {
            let midnight =
                |day: Date| date_time_ymd(day.year().into(), day.month() as u8, day.day() as u8);
            let mut params = CertificateParams::new(addresses)?;
            params.distinguished_name.push(DnType::CommonName, name);
            params.not_before = midnight(today.saturating_sub(1.day()));
            params.not_after = midnight(expires);
            Ok::<_, rcgen::Error>(params)
        };

        let mut authority = named(format!("Chatbot at {address}"), Vec::new())?;
        authority.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        authority.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;

        let mut own = named(address.to_string(), vec![address.to_string()])?;
        own.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        own.use_authority_key_identifier_extension = true;
        let key = KeyPair::generate()?;
        Ok(Self {
            address,
            expires,
            own: BASE64_STANDARD.encode(own.signed_by(&key, &authority)?.der()),
            authority: BASE64_STANDARD.encode(authority.der()),
            key: BASE64_STANDARD.encode(key.serialize_der()),
        })
    }

    pub fn server_config(&self) -> Result<ServerConfig, Error> {
        let key = PrivatePkcs8KeyDer::from(decoded(&self.key));
        let builder = ServerConfig::builder_with_provider(net::crypto_provider());
        let builder = builder.with_safe_default_protocol_versions().map_err(unusable)?;
        let chain = vec![decoded(&self.own).into()];
        builder.with_no_client_auth().with_single_cert(chain, key.into()).map_err(unusable)
    }

    /// In DER, for a phone to install.
    pub fn authority(&self) -> Vec<u8> {
        decoded(&self.authority)
    }

    /// The start of its SHA-256, as a browser shows it.
    pub fn fingerprint(&self) -> String {
        let digest = Sha256::digest(decoded(&self.own));
        Vec::from_iter(digest[..12].chunks(1).map(hex)).join(" ").to_uppercase()
    }
}

/// What is damaged is empty, and is then refused as a certificate.
fn decoded(text: &str) -> Vec<u8> {
    BASE64_STANDARD.decode(text).unwrap_or_default()
}

fn unusable(cause: impl ToString) -> Error {
    Error::Certificate(cause.to_string())
}
